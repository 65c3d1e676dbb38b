"""How many declared keys inference finds again, once they are stripped from real databases."""

import json
import sys
from collections.abc import Iterator, Mapping
from dataclasses import asdict, astuple, dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import polars as pl
import pymysql
import typer
from rich import print as show
from rich.table import Table
from sqlalchemy import URL

from relarium.catalogue.accounts import admin_url
from relarium.errors import RelariumError
from relarium.schema import Schema
from relarium.settings import Settings
from relarium.sql.read import read_table
from relarium.sql.reflect import reflect
from relarium.sql.sqlite.files import is_sqlite_file
from relarium.stack.provision import operating
from relarium_migration.dump.compression import plain_name
from relarium_migration.inference import infer_keys
from relarium_migration.notes import Notes
from relarium_migration.schema_file import SchemaFile
from relarium_migration.source import Source, Workshop
from relarium_migration.sources.dumps import Dump
from relarium_migration.sources.shelf import name_of
from relarium_migration.staging import staging_area
from relarium_migration.tabular.sqlite import Sqlite

KINDS = ("foreign_keys", "composite_foreign_keys", "primary_keys")

Key = tuple[str, str, frozenset[tuple[str, str]]]
"""A table, its parent, and the pairs of their columns. A primary key pairs with itself."""


@dataclass(frozen=True)
class Tally:
    declared: int = 0
    proposed: int = 0
    right: int = 0

    def __add__(self, other: "Tally") -> "Tally":
        return Tally(*(a + b for a, b in zip(astuple(self), astuple(other), strict=True)))

    def figures(self) -> dict[str, float | None]:
        return asdict(self) | {
            "recall": self.right / self.declared if self.declared else None,
            "precision": self.right / self.proposed if self.proposed else None,
        }


def _keys(schema: Schema | SchemaFile) -> dict[str, set[Key]]:
    found: dict[str, set[Key]] = {kind: set() for kind in KINDS}
    for name in schema.table_names if isinstance(schema, Schema) else schema.tables:
        table = schema.table(name)
        if table.primary_key:
            found["primary_keys"].add((name, name, frozenset((c, c) for c in table.primary_key)))
        for key in table.foreign_keys or ():
            pairs = frozenset(zip(key.columns, key.parent_columns, strict=True))
            kind = "foreign_keys" if len(pairs) == 1 else "composite_foreign_keys"
            found[kind].add((name, key.parent, pairs))
    return found


def _as_csv(values: pl.Series) -> pl.Series:
    """Empty text reads as NULL, and digits without a leading zero as integers."""
    if values.dtype != pl.String:
        return values
    values = values.replace("", None)
    is_digits = values.str.contains(r"^(0|[1-9][0-9]{0,17})$").all()
    return values.cast(pl.Int64) if is_digits and values.count() else values


def _measure(admin: URL, source: Source, scratch: Path, as_csv: bool) -> dict[str, Tally]:
    with staging_area(admin) as url:
        # A source fills the gaps in its keys by inference, and those are no ground truth.
        filled = _keys(source.load(Workshop(url, scratch, SchemaFile(), Notes())) or SchemaFile())
        schema = reflect(url)
        frames = {table.name: read_table(url, table) for table in schema.tables}
    if as_csv:
        frames = {name: pl.DataFrame(map(_as_csv, frame)) for name, frame in frames.items()}
    proposed = _keys(infer_keys({name: f.lazy() for name, f in frames.items()}, SchemaFile()))
    declared = {kind: keys - filled[kind] for kind, keys in _keys(schema).items()}
    return {
        kind: Tally(len(declared[kind]), len(proposed[kind]), len(declared[kind] & proposed[kind]))
        for kind in KINDS
    }


def _sources(path: Path) -> Iterator[tuple[str, Source]]:
    """A folder that holds SQLite files often holds their scripts too, which are left out."""
    files = sorted(path.rglob("*")) if path.is_dir() else [path]
    with_sqlite = {file.parent for file in files if is_sqlite_file(file)}
    for file in files:
        if is_sqlite_file(file):
            yield name_of(file), Sqlite(file)
        elif plain_name(file).suffix.lower() == ".sql" and file.parent not in with_sqlite:
            yield name_of(file), Dump(file)


def _print(databases: Mapping[str, Mapping[str, Tally]], pooled: Mapping[str, Tally]) -> None:
    table = Table("single-column foreign keys", *Tally().figures(), box=None)
    rows = {name: tallies["foreign_keys"] for name, tallies in databases.items()}
    rows |= {f"pooled {kind.replace('_', ' ')}": tally for kind, tally in pooled.items()}
    for name, tally in rows.items():
        *counts, recall, precision = tally.figures().values()
        shares = ("" if share is None else f"{share:.1%}" for share in (recall, precision))
        table.add_row(name, *map(str, counts), *shares)
    show(table)


def main(
    path: Annotated[Path, typer.Argument(exists=True, help="A folder of dumps or SQLite files.")],
    as_csv: Annotated[bool, typer.Option("--as-csv", help="Type text as CSV would.")] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False,
) -> None:
    """Print the recall and precision of key inference. A proposal that is not declared is wrong."""
    sources = list(_sources(path))
    if not sources:
        raise typer.BadParameter(f"{path} holds no dump and no SQLite file.")
    databases, failed = {}, []
    with (
        TemporaryDirectory() as home,
        operating(Settings(home=Path(home), db_host=None)) as settings,
    ):
        for name, source in sources:
            try:
                with TemporaryDirectory(dir=home) as scratch:
                    databases[name] = _measure(admin_url(settings), source, Path(scratch), as_csv)
            except (RelariumError, pymysql.MySQLError) as error:
                print(f"{name} was not measured: {error}", file=sys.stderr)
                failed.append(name)
    pooled = {kind: sum((t[kind] for t in databases.values()), Tally()) for kind in KINDS}
    if as_json:
        report = {
            "pooled": {kind: tally.figures() for kind, tally in pooled.items()},
            "databases": {
                name: {kind: tally.figures() for kind, tally in tallies.items()}
                for name, tallies in databases.items()
            },
            "failed": failed,
        }
        print(json.dumps(report))
    else:
        _print(databases, pooled)
    raise typer.Exit(bool(failed))


if __name__ == "__main__":
    typer.run(main)
