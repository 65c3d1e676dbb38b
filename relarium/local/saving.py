"""Writes a dataset's files, or a task's, into a folder."""

import shutil
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from relarium.errors import RelariumError
from relarium.local.copy import Copy
from relarium.local.frames import converter
from relarium.local.splits import fold_split, read_task
from relarium.task import Task


def chosen_files(copy: Copy, tables: Sequence[str], *, sql: bool, sqlite: bool) -> list[str]:
    """With nothing chosen, every table, and the file with which `relarium add` takes them again."""
    names = [copy.file_name(table) for table in tables]
    names += [f"{copy.name}.sql.gz"] * sql + [f"{copy.name}.sqlite"] * sqlite
    listed = (file.name for file in copy.listing.dataset.files)
    return names or [name for name in listed if name.endswith((".parquet", ".toml"))]


def save_files(copy: Copy, names: Sequence[str], folder: Path) -> None:
    _refuse_file(folder)
    for name in names:
        if Path(name).name != name:
            raise RelariumError(f"The site names a file {name!r}, which is no plain file name.")
        source = copy.file(name)
        folder.mkdir(parents=True, exist_ok=True)
        # A copy and not a link, so that editing it leaves the cache alone.
        shutil.copyfile(source, folder / name)


def save_task(copy: Copy, task: Task, folder: Path) -> None:
    with new_folder(folder) as draft:
        data = read_task(copy, task)
        (draft / "tables").mkdir()
        for table, rows in data.inputs.frames.items():
            rows.write_parquet(draft / "tables" / copy.file_name(table))
        for fold in task.tested_folds:
            split = fold_split(data, fold, converter("polars"))
            split.train.write_parquet(draft / f"train-{fold}.parquet")
            split.test.write_parquet(draft / f"test-{fold}.parquet")
        (draft / "schema.json").write_text(data.inputs.schema.model_dump_json(indent=2), "utf-8")
        (draft / "task.json").write_text(task.model_dump_json(indent=2), "utf-8")


@contextmanager
def new_folder(folder: Path) -> Iterator[Path]:
    """Filled once all is written. Files left in an old one could show what a task now hides."""
    _refuse_file(folder)
    if folder.exists() and any(folder.iterdir()):
        raise RelariumError(f"{folder} is not empty. Remove it, or name another folder.")
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder.parent, prefix=".draft-") as scratch:
        (draft := Path(scratch) / "folder").mkdir()
        yield draft
        folder.mkdir(exist_ok=True)
        for path in list(draft.iterdir()):
            path.replace(folder / path.name)


def _refuse_file(folder: Path) -> None:
    if folder.is_file():
        raise RelariumError(f"{folder} is a file. Name a folder.")
