"""Reading a live MariaDB database."""
