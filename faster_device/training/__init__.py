"""This package turns labelled recordings into a model."""
