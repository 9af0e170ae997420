"""Alembic starts here, with a connection from database.py that holds the write lock."""

from alembic import context

context.configure(connection=context.config.attributes["connection"])
context.run_migrations()
