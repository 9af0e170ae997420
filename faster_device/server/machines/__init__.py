"""These modules keep the machine list, and show how each machine is doing."""
