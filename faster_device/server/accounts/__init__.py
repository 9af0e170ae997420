"""These modules decide who may use the server, and for what."""
