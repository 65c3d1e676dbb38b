"""Reads a database's schema from `information_schema`."""

from collections import defaultdict

from sqlalchemy import URL

from relarium.schema import Column, ForeignKey, Kind, Schema, Table
from relarium.sql.connect import connect, query

_TYPES = {
    Kind.INTEGER: "tinyint smallint mediumint int bigint bit year",
    Kind.DECIMAL: "decimal",
    Kind.FLOAT: "float double",
    Kind.DATE: "date",
    Kind.DATETIME: "datetime timestamp",
    Kind.TIME: "time",
    Kind.BINARY: "binary varbinary tinyblob blob mediumblob longblob vector",
    Kind.GEOMETRY: "geometry point linestring polygon multipoint multilinestring multipolygon "
    "geometrycollection geomcollection",
}
_KINDS = {name: kind for kind, names in _TYPES.items() for name in names.split()}


def reflect(url: URL) -> Schema:
    """The schema of the database that `url` names, with tables and keys in order of name."""
    with connect(url) as session:
        listed = query(
            session,
            "SELECT table_name, table_type FROM information_schema.tables WHERE table_schema = %s",
            url.database,
        )
        described = query(
            session,
            "SELECT table_name, column_name, column_type, data_type, is_nullable, collation_name,"
            " extra, column_comment FROM information_schema.columns WHERE table_schema = %s"
            " ORDER BY ordinal_position",
            url.database,
        )
        key_parts = query(
            session,
            "SELECT table_name, constraint_name, column_name, referenced_table_schema,"
            " referenced_table_name, referenced_column_name"
            " FROM information_schema.key_column_usage WHERE table_schema = %s"
            " ORDER BY ordinal_position",
            url.database,
        )

    columns: dict[str, list[Column]] = defaultdict(list)
    for table, name, sql_type, base_type, nullable, collation, extra, comment in described:
        columns[table].append(
            Column(
                name=name,
                sql_type=sql_type.partition(" /*M!")[0],  # Less a mark such as COMPRESSED.
                kind=_KINDS.get(base_type, Kind.TEXT),
                nullable=nullable == "YES",
                collation=collation,
                generated=extra.startswith(("VIRTUAL", "STORED")),
                comment=comment,
            )
        )

    def spelled(table: str, name: str) -> str:
        """A key may spell a column in another case than its table does."""
        return next((c.name for c in columns[table] if c.name.lower() == name.lower()), name)

    primary_keys: dict[str, list[str]] = defaultdict(list)
    pairs: dict[tuple[str, str, str], list[tuple[str, str]]] = defaultdict(list)
    for table, constraint, name, parent_database, parent, parent_name in key_parts:
        if parent is not None:
            parent = parent if parent_database == url.database else f"{parent_database}.{parent}"
            pairs[table, constraint, parent].append(
                (spelled(table, name), spelled(parent, parent_name))
            )
        elif constraint == "PRIMARY" and any(column.name == name for column in columns[table]):
            # The key of a system-versioned table also has a column that no query shows.
            primary_keys[table].append(name)

    foreign_keys: dict[str, set[ForeignKey]] = defaultdict(set)
    for (table, _, parent), parts in pairs.items():
        own, theirs = zip(*parts, strict=True)
        foreign_keys[table].add(ForeignKey(columns=own, parent=parent, parent_columns=theirs))

    return Schema(
        tables=tuple(
            Table(
                name=name,
                columns=tuple(columns[name]),
                primary_key=tuple(primary_keys[name]),
                foreign_keys=tuple(sorted(foreign_keys[name], key=repr)),
            )
            for name, kind in sorted(listed)
            if kind in ("BASE TABLE", "SYSTEM VERSIONED")
        ),
        views=tuple(name for name, kind in sorted(listed) if kind == "VIEW"),
    )
