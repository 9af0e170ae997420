"""A machine's recordings, their labels, and the ways in which they arrive."""
