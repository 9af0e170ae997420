"""These modules write and read the paper's FASTER_config.mat."""
