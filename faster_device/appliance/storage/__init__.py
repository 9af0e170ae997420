"""These modules keep the box's records and their deliveries in SQLite."""
