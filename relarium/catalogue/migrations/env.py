"""Alembic runs this for `upgrading.upgrade`.

DDL cannot join a transaction, so a migration must be safe to run again after a crash.
"""

from alembic import context

context.configure(context.config.attributes["connection"], transaction_per_migration=True)
with context.begin_transaction():
    context.run_migrations()
