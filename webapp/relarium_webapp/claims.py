"""What a submitter says about an entry, checked before any of it is stored."""

import json
import math
from collections.abc import Mapping
from typing import Annotated, Any, Self
from urllib.parse import urlsplit

from pydantic import AfterValidator, ConfigDict, Field, JsonValue, ValidationError, model_validator
from pydantic_core import PydanticCustomError, from_json

from relarium.errors import RelariumError
from relarium.frozen import Frozen
from relarium.metrics import CLASSIFICATION_METRICS, LOWER_IS_BETTER, REGRESSION_METRICS
from relarium.records import LARGEST_DETAILS
from relarium.task import Task, TaskKind
from relarium_webapp.refusals import malformed

LONGEST_MODEL = 100
DEEPEST_DETAILS = 8
_SEEDS = 2**63


def _model_name(text: str) -> str:
    name = text.strip()
    if not (0 < len(name) <= LONGEST_MODEL and name.isprintable()):
        raise PydanticCustomError("model", f"A name is 1 to {LONGEST_MODEL} printable characters")
    return name


def _storable(details: dict[str, JsonValue]) -> dict[str, JsonValue]:
    if _depth(details) > DEEPEST_DETAILS:
        raise PydanticCustomError("details", f"It may nest at most {DEEPEST_DETAILS} deep")
    try:
        text = json.dumps(details, allow_nan=False, ensure_ascii=False)
    except ValueError:
        raise PydanticCustomError("details", "JSON has no NaN or infinity") from None
    if len(text) > LARGEST_DETAILS:
        raise PydanticCustomError("details", f"It holds at most {LARGEST_DETAILS:,} characters")
    return details


def _depth(value: JsonValue) -> int:
    if isinstance(value, dict):
        value = list(value.values())
    return 1 + max(map(_depth, value), default=0) if isinstance(value, list) else 0


def _link(text: str) -> str:
    try:
        parts = urlsplit(text)
        is_web = text.lower().startswith(("http://", "https://")) and parts.hostname
    except ValueError:
        is_web = False
    if not (is_web and text.isprintable() and " " not in text):
        raise PydanticCustomError("link", "A link is an http:// or https:// address")
    return text


def printable(text: str) -> str:
    if not text.isprintable():
        raise PydanticCustomError("text", "It takes only printable characters")
    return text


ModelName = Annotated[str, AfterValidator(_model_name)]
_Object = Annotated[dict[str, JsonValue], AfterValidator(_storable)]
_Link = Annotated[str, Field(max_length=500), AfterValidator(_link)]


class Claim(Frozen):
    model: ModelName
    version: str | None = None
    """The version of the task that the entry was made for."""
    seed: int | None = Field(None, ge=-_SEEDS, lt=_SEEDS)
    links: tuple[_Link, ...] = Field((), max_length=10)
    settings: _Object = {}
    seconds: float | None = Field(None, ge=0, allow_inf_nan=False)
    hardware: Annotated[str, Field(max_length=200), AfterValidator(printable)] | None = None
    details: _Object = {}

    @model_validator(mode="after")
    def _check_seed(self) -> Self:
        """The details can be retold, so they may not name a seed other than the entry's."""
        if self.details.get("seed") not in (None, self.run_seed):
            raise PydanticCustomError("seed", "An entry has one seed, a whole number of 64 bits")
        return self

    @property
    def run_seed(self) -> int | None:
        detail = self.details.get("seed")
        if self.seed is None and type(detail) is int and -_SEEDS <= detail < _SEEDS:
            return detail
        return self.seed

    @property
    def all_details(self) -> dict[str, Any]:
        return {**self.details, **(self.model_extra or {})}

    @property
    def told(self) -> dict[str, Any]:
        """What is given of the facts that a resend may correct."""
        facts = self.model_dump(include={"links", "settings", "seconds", "hardware"})
        facts["details"] = self.all_details
        return {name: value for name, value in facts.items() if value or value == 0}


class Report(Claim):
    """A self-reported score. Any further field joins its details."""

    model_config = ConfigDict(extra="allow")

    metric: str
    value: float = Field(allow_inf_nan=False, strict=True)

    @model_validator(mode="after")
    def _check_further_fields(self) -> Self:
        _storable(self.all_details)
        return self

    def check_against(self, task: Task) -> None:
        classes = task.kind is TaskKind.CLASSIFICATION
        metrics = CLASSIFICATION_METRICS if classes else REGRESSION_METRICS
        if self.metric not in metrics:
            raise RelariumError(
                f"{self.metric!r} is not a metric of this task. Choose from {', '.join(metrics)}."
            )
        if self.metric in LOWER_IS_BETTER:
            low, high, span = 0.0, math.inf, "at least 0"
        else:
            low, high, span = (
                (0.0, 1.0, "from 0 to 1") if classes else (-math.inf, 1.0, "at most 1")
            )
        if not low <= self.value <= high:
            raise RelariumError(f"{self.metric} is {span}, so it cannot be {self.value:g}.")


def read_claim(fields: Mapping[str, object]) -> Claim:
    """From a query or a form, which hold `settings` and `details` as JSON text."""
    given = {name: value for name, value in fields.items() if value is not None}
    for name in given.keys() & {"settings", "details"}:
        try:
            given[name] = from_json(str(given[name]))
        except ValueError as error:
            raise RelariumError(f"Check {name}: Invalid JSON: {error}.") from None
    try:
        return Claim.model_validate(given)
    except ValidationError as error:
        raise malformed(error.errors()[0]) from None


def read_report(body: bytes) -> Report:
    try:
        return Report.model_validate_json(body)
    except ValidationError as error:
        raise malformed(error.errors()[0]) from None
