"""The service that runs on the box."""
