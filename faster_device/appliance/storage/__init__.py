"""These modules look after what the box keeps on its card."""
