"""Compares a dataset with what its downloads give when they are added again."""

import polars as pl

from relarium.schema import Kind, Schema
from relarium.sql.read import read_table
from relarium_migration.pages import exact_column
from relarium_migration.schema_file import read_schema_file
from relarium_migration.sources.dumps import Dump
from relarium_migration.tabular.folder import Folder
from relarium_migration.tabular.sqlite import Sqlite


def download(site, dataset, file):
    return site.api(f"datasets/{dataset}/files/{file.name}?sha256={file.sha256}").content


def schema_of(site, name):
    return Schema(**site.api(f"datasets/{name}/schema").json())


def keys_of(schema):
    return {
        table.name: (
            table.primary_key,
            {(key.columns, key.parent, key.parent_columns) for key in table.foreign_keys},
        )
        for table in schema.tables
    }


def assert_same_values(site, name, copy, as_text):
    """Types may differ, as SQLite has few. `as_text` also compares zero dates."""
    theirs = schema_of(site, copy)
    for table in schema_of(site, name).tables:
        frames = []
        for database, its in ((name, table), (copy, theirs.table(table.name))):
            columns = [
                exact_column(c) if as_text or c.kind is Kind.GEOMETRY else c for c in its.columns
            ]
            rows = read_table(site.guest_url(database), its.model_copy(update={"columns": columns}))
            frames.append(pl.DataFrame(_plain(c.alias(str(at))) for at, c in enumerate(rows)))
        ours, copied = (frame.sort(frame.columns) for frame in frames)
        assert ours.equals(copied), (name, table.name, ours, copied)


def _plain(values):
    if values.dtype == pl.Binary:
        return values.bin.encode("hex")
    if values.dtype.is_float():
        values = values.cast(pl.String).cast(pl.Float64)
    return values.cast(pl.String).str.replace(r"^([-\d :]+)(\.\d*[1-9]|)\.?0*$", "${1}${2}")


def assert_downloads_add_again(site, publish, dataset, folder):
    name = dataset.name
    for file in dataset.files:
        (folder / file.name).write_bytes(download(site, name, file))
    keys = keys_of(schema_of(site, name))

    assert publish("from_sql", Dump(folder / f"{name}.sql.gz")).version == dataset.version
    assert site.checksums("from_sql") == site.checksums(name)
    assert schema_of(site, "from_sql").views == schema_of(site, name).views

    publish("from_sqlite", Sqlite(folder / f"{name}.sqlite"))
    assert keys_of(schema_of(site, "from_sqlite")) == keys
    assert_same_values(site, name, "from_sqlite", as_text=True)

    publish("from_parquet", Folder(folder), extras=read_schema_file(folder / "schema.toml"))
    assert keys_of(schema_of(site, "from_parquet")) == keys
    assert_same_values(site, name, "from_parquet", as_text=False)
