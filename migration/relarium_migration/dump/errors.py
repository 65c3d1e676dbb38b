from relarium.errors import RelariumError


class DumpError(RelariumError):
    """A dump cannot be restored whole."""

    def __init__(self, cause: str, line: int | None = None, table: str | None = None) -> None:
        place = [f"table {table}" if table else "", f"line {line}" if line else ""]
        prefix = ", ".join(filter(None, place))
        super().__init__(f"{prefix}: {cause}" if prefix else cause)


class SeveralDatabasesError(DumpError):
    """The dump fills more than one database, so it has to be divided first."""
