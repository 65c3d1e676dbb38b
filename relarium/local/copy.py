"""One version of a dataset, whose files are fetched as they are needed."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from relarium.errors import unknown
from relarium.file_names import file_names
from relarium.frozen import Frozen
from relarium.records import Dataset, File
from relarium.schema import Schema
from relarium.task import Task


class Listing(Frozen):
    """All that the site says of a dataset at one moment."""

    dataset: Dataset
    database: Schema
    tasks: dict[str, Task]


@dataclass(frozen=True)
class Copy:
    listing: Listing
    fetch: Callable[[File], Path]
    folds: Callable[[Task], bytes]

    @property
    def name(self) -> str:
        return self.listing.dataset.name

    @property
    def schema(self) -> Schema:
        return self.listing.database

    def task(self, name: str) -> Task:
        if name not in self.listing.tasks:
            raise unknown(f"task of {self.name}", name, self.listing.tasks)
        return self.listing.tasks[name]

    def file(self, name: str) -> Path:
        files = {file.name: file for file in self.listing.dataset.files}
        if name not in files:
            raise unknown(f"file of {self.name}", name, files)
        return self.fetch(files[name])

    def file_name(self, table: str) -> str:
        return file_names(self.schema.table_names)[self.schema.table(table).name]

    def table(self, name: str) -> pl.DataFrame:
        return pl.read_parquet(self.file(self.file_name(name)), glob=False)
