"""These modules train, keep and compare the models of each machine."""
