"""Sound in, verdict out."""
