"""This package turns sound into a verdict."""
