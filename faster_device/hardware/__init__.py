"""Each part has one driver. Importing a driver touches no hardware."""
