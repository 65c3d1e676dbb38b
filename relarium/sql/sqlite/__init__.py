"""Reading a SQLite file."""
