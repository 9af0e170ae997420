"""These modules find the sound files in a folder, and when each was recorded."""
