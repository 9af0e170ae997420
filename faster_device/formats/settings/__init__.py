"""These modules check, read and write a box's settings."""
