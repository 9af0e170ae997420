"""These modules hold what all of the server's pages share."""
