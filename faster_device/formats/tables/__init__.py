"""These modules read the tables that people type, and write those that they read."""
