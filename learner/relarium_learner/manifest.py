"""The JSON file that says what a saved folder holds."""

import json
from pathlib import Path
from typing import ClassVar, Self

from pydantic import ValidationError

from relarium.declaring import first_fault
from relarium.errors import RelariumError
from relarium.frozen import Frozen
from relarium.schema import Schema
from relarium.task import Task
from relarium_learner.data.codebook import Codebook

FORMAT = 1


class Manifest(Frozen):
    """It never holds the database's address."""

    FILE: ClassVar[str]
    OPTION: ClassVar[str]
    """Of `relarium train`, that writes such a folder."""

    format: int = FORMAT
    model: str
    task: Task
    database: Schema
    codebook: Codebook

    def write(self, folder: Path) -> None:
        (folder / self.FILE).write_text(self.model_dump_json(indent=1), "utf-8")

    @classmethod
    def read(cls, folder: Path) -> Self:
        path, remedy = folder / cls.FILE, f"`relarium train {cls.OPTION} DIR` writes one."
        if not path.is_file():
            raise RelariumError(f"There is no {path}. {remedy}")
        try:
            content = json.loads(path.read_bytes())
            # Before the fields, which a newer format may have changed.
            if (found := content["format"]) > FORMAT:
                raise RelariumError(
                    f"{folder} has format {found}, and this Relarium reads up to {FORMAT}. "
                    "Upgrade Relarium."
                )
            return cls.model_validate(content)
        except ValidationError as error:
            raise RelariumError(f"{path} is damaged {first_fault(error)}. {remedy}") from None
        except (ValueError, LookupError, TypeError):
            raise RelariumError(f"{path} is damaged, or is not Relarium's. {remedy}") from None
