"""These modules say what lies where on a USB stick."""
