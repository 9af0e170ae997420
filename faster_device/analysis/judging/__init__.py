"""These modules turn a profile and a model into a verdict."""
