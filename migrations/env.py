"""Runs migrations on the connection that `Database.migrate` hands over."""

from alembic import context

from app.db.schema import Base

context.configure(connection=context.config.attributes["connection"], target_metadata=Base.metadata)
context.run_migrations()
