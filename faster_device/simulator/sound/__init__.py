"""These modules invent the sound of machines, their wear and the plant around them."""
