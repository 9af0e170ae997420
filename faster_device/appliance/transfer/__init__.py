"""These modules export, import, back up and restore by USB stick."""
