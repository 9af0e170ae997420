"""The cloud end: takes signed readings and shows them behind a login."""
