"""The simulated box's front panel in a browser."""
