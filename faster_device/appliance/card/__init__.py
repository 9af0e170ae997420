"""These modules look after all that is on the card: the store, sound, models and settings."""
