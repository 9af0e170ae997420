"""The studio is the same application for one person, and may also browse this computer."""
