"""What a learner says about its work, checked before any of it is stored."""

from typing import Annotated

from pydantic import AfterValidator, ConfigDict, Field

from relarium.frozen import Frozen
from relarium.records import LEASE_SECONDS, LONGEST_CAUSE, JobState
from relarium_webapp.claims import ModelName, printable

MOST_MODELS = 100
LONGEST_LEASE = 3600

_Seconds = Annotated[int, Field(ge=1, le=LONGEST_LEASE)]


class Message(Frozen):
    model_config = ConfigDict(extra="forbid")


class Selection(Message):
    models: tuple[ModelName, ...] = Field(min_length=1, max_length=MOST_MODELS)


class Offer(Selection):
    """The models that a learner can train, in the order in which it wants them."""

    seconds: _Seconds = LEASE_SECONDS


class Change(Message):
    lease: int
    state: JobState
    cause: Annotated[str, Field(max_length=LONGEST_CAUSE), AfterValidator(printable)] = ""
    seconds: _Seconds = LEASE_SECONDS
