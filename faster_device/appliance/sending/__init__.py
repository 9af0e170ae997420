"""These modules carry messages from the outbox to each destination."""
