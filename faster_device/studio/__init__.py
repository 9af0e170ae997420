"""The configuration app: from a folder of recordings to a model on the box."""
