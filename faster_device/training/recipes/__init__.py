"""These modules fit a network to examples, by the auto recipe or by the paper's."""
