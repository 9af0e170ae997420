"""These modules keep the server's database, and the records in it."""
