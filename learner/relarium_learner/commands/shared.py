"""Options and output that several commands have."""

import math
import sys

from relarium.errors import RelariumError


def seconds(budget: float) -> float:
    if math.isnan(budget):
        raise RelariumError("--budget takes a number of seconds.")
    return budget


def progress(line: str) -> None:
    print(line, file=sys.stderr, flush=True)
