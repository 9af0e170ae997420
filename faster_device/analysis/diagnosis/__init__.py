"""These modules say what changed in a sound, and name the part where the evidence allows."""
