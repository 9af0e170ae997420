"""These modules connect the server to boxes and to other programs."""
