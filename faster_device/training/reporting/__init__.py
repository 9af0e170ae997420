"""These modules say how good a model is, in words, in charts and as a report."""
