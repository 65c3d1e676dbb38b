"""The finished trials of one fold's search, kept on disk so that a run can be resumed."""

import hashlib
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from numpy.typing import NDArray
from pydantic import ValidationError

from relarium.errors import RelariumError
from relarium.locks import lock_file, try_lock
from relarium_learner.tuning.outcome import Outcome
from relarium_learner.tuning.space import Space


@dataclass(frozen=True)
class Journal:
    folder: Path
    space: Space
    outcomes: dict[int, Outcome] = field(default_factory=dict)
    """By number. Those that did not finish are not stored, so the next run tries them again."""

    @property
    def name(self) -> str:
        return self.folder.name

    def finished(self) -> list[Outcome]:
        return [outcome for _, outcome in sorted(self.outcomes.items()) if outcome.is_finished]

    def add(self, outcome: Outcome) -> None:
        self.outcomes[outcome.number] = outcome
        if outcome.is_finished:
            draft = self.folder / "draft"
            with draft.open("w") as file:
                file.write(outcome.model_dump_json())
                file.flush()
                os.fsync(file.fileno())
            draft.replace(self.folder / f"{outcome.number}.json")


@contextmanager
def open_journal(folder: Path, space: Space, trials: int) -> Iterator[Journal]:
    """With the first `trials` of an earlier run. One that cannot be read counts as not yet run."""
    with lock_file(folder / "lock") as lock:
        if not try_lock(lock):
            raise RelariumError(
                "The same search is running already. Wait for it, or choose another --folder."
            )
        journal = Journal(folder, space)
        for path in folder.glob("*.json"):
            with suppress(ValidationError):
                if (outcome := Outcome.model_validate_json(path.read_bytes())).number < trials:
                    journal.outcomes[outcome.number] = outcome
        yield journal


def fingerprint(facts: object, *arrays: NDArray[Any]) -> str:
    digest = hashlib.sha256(repr((facts, [array.shape for array in arrays])).encode())
    for array in arrays:
        digest.update(array.ravel().data)
    return digest.hexdigest()[:20]
