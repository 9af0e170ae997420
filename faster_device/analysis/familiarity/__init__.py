"""These modules learn which sounds a model has heard, and how far another lies from them."""
