"""Creates tables and keys. The server is the judge of which keys it can hold."""

from collections.abc import Mapping, Sequence

import pymysql

from relarium.declaring import KEYS_LEFT_OUT
from relarium.errors import RelariumError
from relarium.sql.connect import Session, query, quote, quote_list
from relarium_migration.notes import Notes
from relarium_migration.tabular.links import Link
from relarium_migration.tabular.types import COLLATION, Shape

_TOO_LONG = "its values are too long for an index"
_UNFIT = "its two sides cannot have one type and an index"
_KEY_REFUSALS = {
    1005: _UNFIT, 1215: _UNFIT, 1821: _UNFIT, 1822: _UNFIT, 1825: _UNFIT,
    1071: _TOO_LONG, 1170: _TOO_LONG, 1709: _TOO_LONG,
    1059: "a name in it is too long", 1103: "its parent's name is not valid",
    1060: "it names a column twice",
    1069: "its table has too many indexes",
    1070: "it has too many columns",
}  # fmt: skip


def create_table(
    session: Session, table: str, shape: Shape, primary_key: Sequence[str], notes: Notes
) -> tuple[str, ...]:
    """The primary key that the table got."""
    if not shape.fits_innodb:
        notes.add("Tables too wide for InnoDB, stored by Aria without foreign keys", table)
    engine = "InnoDB" if shape.fits_innodb else "Aria"
    columns = ", ".join(f"{quote(name)} {kind}" for name, kind in shape.types.items())
    head, tail = f"CREATE TABLE {quote(table)} ({columns}", f") ENGINE={engine} COLLATE {COLLATION}"
    if primary_key:
        refusal = _refusal(session, table, f"{head}, PRIMARY KEY ({quote_list(primary_key)}){tail}")
        if refusal is None:
            return tuple(primary_key)
        notes.add(KEYS_LEFT_OUT, f"the primary key of {table} ({refusal})")
    _refusal(session, table, head + tail, {})
    return ()


def add_foreign_keys(
    session: Session,
    links: Sequence[Link],
    shapes: Mapping[str, Shape],
    primary_keys: Mapping[str, tuple[str, ...]],
    notes: Notes,
) -> None:
    """Orphans stay, since the session checks no foreign key."""
    indexes = {table: [key] for table, key in primary_keys.items()}
    for number, link in enumerate(links, 1):
        theirs, refusal = link.parent_columns, None
        if link.parent not in shapes:
            notes.add("Foreign keys whose parent table is absent", str(link))
        if not all(shapes[end].fits_innodb for end in (link.child, link.parent) if end in shapes):
            refusal = "a table of it is too wide for InnoDB"
        elif all(index[: len(theirs)] != theirs for index in indexes.get(link.parent, [theirs])):
            statement = f"ALTER TABLE {quote(link.parent)} ADD KEY ({quote_list(theirs)})"
            if (refusal := _refusal(session, link.parent, statement)) is None:
                indexes[link.parent].append(theirs)
        # The server's own name for a key would be too long where its table's name is long.
        refusal = refusal or _refusal(
            session,
            link.child,
            f"ALTER TABLE {quote(link.child)} ADD CONSTRAINT foreign_key_{number}"
            f" FOREIGN KEY ({quote_list(link.columns)})"
            f" REFERENCES {quote(link.parent)} ({quote_list(theirs)})",
        )
        if refusal:
            notes.add(KEYS_LEFT_OUT, f"{link} ({refusal})")


def _refusal(
    session: Session, table: str, statement: str, causes: Mapping[int, str] = _KEY_REFUSALS
) -> str | None:
    """Runs the statement. A failure for one of `causes` is returned, and any other raised."""
    try:
        query(session, statement)
    except pymysql.MySQLError as error:
        if error.args[0] in causes:
            return causes[error.args[0]]
        cause = " ".join(str(error.args[-1]).split()).rstrip(".")
        raise RelariumError(f"table {table} cannot be defined: {cause}.") from None
    return None
