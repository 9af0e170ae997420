"""From the outbox to each destination."""
