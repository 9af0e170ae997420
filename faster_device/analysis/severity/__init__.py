"""These modules say how far a sound has moved from the machine's healthy self."""
