"""These modules find out how the box's own parts are doing."""
