"""These modules make the invented plant that `faster demo` shows."""
