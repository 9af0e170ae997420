"""The cloud end: takes signed messages, and tells staff which machine needs work and by when."""
