"""Records say what happened, and the rules here say what they mean. Nothing here does I/O."""
