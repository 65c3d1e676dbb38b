"""How both sides are timed. Both environments import this, so it needs no library."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

REPEATS, REPEAT_SECONDS = 4, 6.0


@dataclass(frozen=True)
class Timing:
    seconds: float
    features: int


def fastest(build: Callable[[], Any], fetch: Callable[[Any], Any] = lambda made: made) -> Timing:
    """The best of a few builds of a matrix. One that takes many seconds is not repeated."""
    seconds: list[float] = []
    while len(seconds) < REPEATS and sum(seconds) < REPEAT_SECONDS:
        began = time.perf_counter()
        made = build()
        seconds.append(time.perf_counter() - began)
    return Timing(min(seconds), fetch(made).shape[1])
