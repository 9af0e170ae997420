"""From sound to a reading, and which machine is next."""
