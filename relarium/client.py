"""The Python client: a site's API, and its datasets as frames."""

import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from relarium.api import Api
from relarium.errors import RelariumError
from relarium.local.cache import Cache, UnreachableError
from relarium.payload import Predictions, payload
from relarium.records import File
from relarium.settings import load_settings
from relarium.task import Task

# Polars is slow to load, and submitting a file does not need it. Hence the imports in methods.
if TYPE_CHECKING:
    from relarium.local.copy import Copy
    from relarium.local.splits import FoldSplit
    from relarium.scoring import Verdict

__all__ = ["Client", "UnreachableError"]

Library = Literal["polars", "arrow", "pandas"]


class Client(Api):
    """With no arguments, it uses `RELARIUM_URL`, `RELARIUM_TOKEN` and `RELARIUM_HOME`."""

    def __init__(
        self, url: str | None = None, token: str | None = None, *, cache: Path | str | None = None
    ) -> None:
        super().__init__(url, token)
        folder = Path(cache).expanduser() if cache else load_settings().paths.cache
        self._cache = Cache(folder, self._http)

    def table(self, dataset: str, table: str, *, frames: Library = "polars") -> Any:
        from relarium.local.frames import converter

        return converter(frames)(self.copy(dataset).table(table))

    def tables(self, dataset: str, *, frames: Library = "polars") -> dict[str, Any]:
        """Every table, whole: no label is masked."""
        from relarium.local.frames import converter

        convert, copy = converter(frames), self.copy(dataset)
        return {table: convert(copy.table(table)) for table in copy.schema.table_names}

    def split(
        self,
        dataset: str,
        task: str = "main",
        fold: int | None = None,
        *,
        frames: Library = "polars",
    ) -> "FoldSplit":
        """One tested fold, by default the first."""
        from relarium.local.frames import converter
        from relarium.local.splits import fold_split, read_task

        convert, copy = converter(frames), self.copy(dataset)
        found = copy.task(task)
        chosen = found.tested_folds[0] if fold is None else fold
        return fold_split(read_task(copy, found), chosen, convert)

    def splits(
        self, dataset: str, task: str = "main", *, frames: Library = "polars"
    ) -> "list[FoldSplit]":
        """Every tested fold. A submission needs the predictions of all."""
        from relarium.local.frames import converter
        from relarium.local.splits import fold_split, read_task

        convert, copy = converter(frames), self.copy(dataset)
        data = read_task(copy, copy.task(task))
        return [fold_split(data, fold, convert) for fold in data.task.tested_folds]

    def score(self, dataset: str, predictions: Predictions, *, task: str = "main") -> "Verdict":
        """What `submit` would answer, computed here. It needs no token, and stores nothing."""
        from relarium.local.targets import answers, read_targets
        from relarium.scoring import score_predictions

        copy = self.copy(dataset)
        found = copy.task(task)
        targets = read_targets(copy, found, copy.table(found.target.table))
        return score_predictions(found, answers(found, targets), payload(predictions))

    def copy(self, dataset: str) -> "Copy":
        """The dataset as the site has it now or, if the site is out of reach, as it last had it."""
        from relarium.local.copy import Copy, Listing

        def ask() -> bytes:
            found = self.dataset(dataset)
            tasks = {name: self.task(dataset, name) for name in found.tasks}
            listing = Listing(dataset=found, database=self.schema(dataset), tasks=tasks)
            if self.dataset(dataset).version != found.version:
                raise RelariumError(f"{dataset} was just published anew. Try again.")
            return listing.model_dump_json().encode()

        listing = Listing.model_validate_json(self._newest(self._address("datasets", dataset), ask))
        return Copy(listing, partial(self._fetch, dataset), self._kept_folds)

    def _newest(self, subject: str, ask: Callable[[], bytes]) -> bytes:
        try:
            answer = ask()
        except UnreachableError:
            if (kept := self._cache.note(subject)) is None:
                raise
            warnings.warn(f"Cannot reach {self.url}, so the cached copy is used.", stacklevel=4)
            return kept
        self._cache.keep_note(subject, answer)
        return answer

    def _fetch(self, dataset: str, file: File) -> Path:
        return self._cache.fetch(self._address("datasets", dataset, "files", file.name), file)

    def _kept_folds(self, task: Task) -> bytes:
        """A version's folds never change."""
        subject = self._address("boards", task.board, task.version)
        if (folds := self._cache.note(subject)) is None:
            self._cache.keep_note(subject, folds := self.folds(task))
        return folds
