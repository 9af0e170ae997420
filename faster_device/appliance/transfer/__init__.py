"""Export, import, backup and restore by USB stick."""
