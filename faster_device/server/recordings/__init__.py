"""These modules take in recordings, and keep and label them."""
