"""These modules raise alarms, notify staff of them, and take staff's answers."""
