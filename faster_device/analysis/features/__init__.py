"""These modules turn blocks of samples into a recording's profile."""
