"""How the box's own parts are doing."""
