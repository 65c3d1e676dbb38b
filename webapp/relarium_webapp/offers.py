"""A dataset's downloads, sorted by what they hold."""

from dataclasses import dataclass
from urllib.parse import quote

from relarium.file_names import file_names
from relarium.records import Dataset, File
from relarium.schema import Schema


@dataclass(frozen=True)
class Offer:
    file: File
    holds: str
    media_type: str
    address: str

    @property
    def pinned(self) -> str:
        """The address of this very file, which outlasts a new version of the dataset."""
        return f"{self.address}?sha256={self.file.sha256}"


_WHOLE = {
    ".sql.gz": ("A dump for MariaDB", "application/gzip"),
    ".sqlite": ("One SQLite file", "application/vnd.sqlite3"),
    ".toml": ("Keys and SQL types", "application/toml"),
}


def whole_offers(dataset: Dataset, api: str) -> list[Offer]:
    return [
        Offer(file, holds, media_type, _address(dataset, file, api))
        for ending, (holds, media_type) in _WHOLE.items()
        for file in dataset.files
        if file.name.endswith(ending)
    ]


def table_offers(dataset: Dataset, schema: Schema, api: str) -> dict[str, Offer]:
    files = {file.name: file for file in dataset.files}
    return {
        table: Offer(file, table, "application/x-parquet", _address(dataset, file, api))
        for table, name in file_names(schema.table_names).items()
        if (file := files.get(name))
    }


def _address(dataset: Dataset, file: File, api: str) -> str:
    return f"{api}/datasets/{quote(dataset.name, safe='')}/files/{quote(file.name, safe='')}"
