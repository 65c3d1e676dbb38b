"""Summaries of spans of a list. Spans come by start and then by end, and one that only extends
the span before it goes on from there. So all the pasts of a hub cost one pass together."""

import numpy as np
from numpy.typing import NDArray

from relarium_learner.kernels.compiling import kernel

Numbers = NDArray[np.float64]
Codes = NDArray[np.int32]
Places = NDArray[np.int64]

COUNT, SUM, MIN, MAX, DEVIATION, LATEST = range(6)
"""The rows of a summary."""


@kernel
def summarise(
    values: Numbers, codes: Codes, code: int, members: Places, starts: Places, ends: Places
) -> Numbers:
    """[6, spans], of the values that are known. If there are codes, only of those with `code`."""
    found = np.empty((6, len(starts)))
    start = at = -1
    count = total = squares = shift = least = most = latest = 0.0
    for span in range(len(starts)):
        if starts[span] != start:
            start = at = starts[span]
            count = total = squares = 0.0
            least = most = latest = np.nan
        while at < ends[span]:
            row = members[at]
            at += 1
            if len(codes) and codes[row] != code:
                continue
            value = values[row] if len(values) else 1.0
            if value != value:
                continue
            if not count:
                shift = least = most = value
            count += 1
            total += value
            squares += (value - shift) ** 2
            least, most, latest = min(least, value), max(most, value), value
        found[COUNT, span], found[SUM, span], found[LATEST, span] = count, total, latest
        found[MIN, span], found[MAX, span] = least, most
        if least == most:
            found[DEVIATION, span] = 0.0
        else:
            found[DEVIATION, span] = np.sqrt(abs(squares / count - (total / count - shift) ** 2))
    return found


@kernel
def tally(codes: Codes, size: int, members: Places, starts: Places, ends: Places) -> Codes:
    """[2, spans]: how many codes other than 0 occur, and the first to occur the most often."""
    found, seen = np.empty((2, len(starts)), np.int32), np.zeros(size, np.int64)
    start = at = distinct = mode = 0
    for span in range(len(starts)):
        if starts[span] != start:
            for place in range(start, at):
                seen[codes[members[place]]] = 0
            start = at = starts[span]
            distinct = mode = 0
        while at < ends[span]:
            code = codes[members[at]]
            at += 1
            if code:
                distinct += seen[code] == 0
                seen[code] += 1
                mode = code if seen[code] > seen[mode] else mode
        found[0, span], found[1, span] = distinct, mode
    return found
