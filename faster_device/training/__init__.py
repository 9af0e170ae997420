"""Labelled recordings in, model out."""
