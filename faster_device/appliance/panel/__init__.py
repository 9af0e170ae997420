"""These modules are the menu and its screens."""
