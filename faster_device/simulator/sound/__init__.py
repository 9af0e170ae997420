"""These modules invent the sound of a mill, its wear and the plant around it."""
