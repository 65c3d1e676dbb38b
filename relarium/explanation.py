"""What a model's predictions rest on, as an entry's details tell it."""

from collections.abc import Mapping
from typing import Any, Self

from pydantic import ConfigDict, Field, ValidationError

from relarium.frozen import Frozen

EXPLANATION = "explanation"
"""Its key in the details."""


class Share(Frozen):
    model_config = ConfigDict(extra="forbid")

    name: str
    share: float = Field(ge=0, le=1, strict=True)


class Explanation(Frozen):
    model_config = ConfigDict(extra="forbid")

    features: tuple[Share, ...] = ()
    paths: tuple[Share, ...] = ()
    tables: tuple[Share, ...] = ()

    @classmethod
    def within(cls, details: Mapping[str, Any]) -> Self | None:
        """Details are free, so another shape under the key is no error, and no explanation."""
        try:
            found = cls.model_validate(details.get(EXPLANATION))
        except ValidationError:
            return None
        return found if found.lists else None

    @property
    def lists(self) -> dict[str, list[Share]]:
        """Those that hold something, by what they name. The largest share comes first."""
        named = {"Feature": self.features, "Path": self.paths, "Table": self.tables}
        return {
            kind: sorted(shares, key=lambda one: -one.share)
            for kind, shares in named.items()
            if shares
        }
