"""Sources that hold tables but no SQL: Parquet, CSV and SQLite."""
