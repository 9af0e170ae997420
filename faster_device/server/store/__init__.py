"""These modules keep the server's database, and the records in it."""

# Importing them completes `tables.metadata`, from which a backup learns what to copy.
from faster_device.server.store import training_tables

__all__ = ["training_tables"]
