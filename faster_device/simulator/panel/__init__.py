"""This package shows the simulated box's front panel in a browser."""
