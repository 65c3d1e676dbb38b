"""Reading a live database: MariaDB and MySQL, PostgreSQL, or SQLite."""
