"""What two parts exchange, each reader beside its writer."""
