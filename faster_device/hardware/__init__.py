"""One driver per part. Importing a driver touches no hardware."""
