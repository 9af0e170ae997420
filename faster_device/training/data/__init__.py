"""These modules turn a label table into examples, grouped so that no test is flattered."""
