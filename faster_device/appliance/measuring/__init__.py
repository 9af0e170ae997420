"""These modules turn sound into readings, and say which machine is next."""
