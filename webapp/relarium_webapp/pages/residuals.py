"""Lays out the residual plot. The style sheet colours it."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from math import ceil, log1p

from relarium.diagnosis import COLUMNS, ROWS, Residuals

CELL = 7
WIDTH, HEIGHT = COLUMNS * CELL, ROWS * CELL
GAP = 3
"""Between the frame and the bins of what lies beyond it."""
SHADES = 5
LETTER = 7


@dataclass(frozen=True)
class Tick:
    label: str
    place: float


@dataclass(frozen=True)
class ResidualPlot:
    """The frame's upper left corner is the origin."""

    across: Sequence[Tick]
    up: Sequence[Tick]
    cells: dict[str, str]
    """An SVG path for each style."""
    fullest: int
    beyond: int
    """Rows outside the frame."""
    left: int
    right: int
    """The room that the ticks' labels take at each side."""
    width: int = WIDTH
    height: int = HEIGHT


def residual_plot(residuals: Residuals) -> ResidualPlot:
    counts = residuals.counts
    fullest = max(map(max, counts))
    cells: dict[str, str] = defaultdict(str)
    beyond = 0
    for row, line in enumerate(counts):
        for column, count in enumerate(line):
            if not count:
                continue
            is_inside = 1 <= row <= ROWS and 1 <= column <= COLUMNS
            beyond += 0 if is_inside else count
            shade = ceil(SHADES * (log1p(count) / log1p(fullest)))
            x, y = _start(column, COLUMNS), HEIGHT - CELL - _start(row, ROWS)
            style = f"shade-{shade}" if is_inside else "beyond"
            cells[style] += f"M{x} {y}h{CELL}v{CELL}h-{CELL}z"
    across = _spaced(residuals.predicted_ticks, WIDTH)
    up = _spaced(residuals.residual_ticks[::-1], HEIGHT)
    every = ceil((_room(across) + LETTER) / across[1].place)
    overhang = max(_room(across) // 2, CELL + GAP) + 2
    left = max(_room(up) + 34, overhang)
    return ResidualPlot(across[::every], up, dict(cells), fullest, beyond, left, overhang)


def _start(place: int, bins: int) -> int:
    return (place - 1) * CELL + GAP * ((place > bins) - (place < 1))


def _spaced(values: Sequence[float], length: int) -> list[Tick]:
    step = length / (len(values) - 1)
    return [Tick(f"{value:,.12g}", round(step * at, 1)) for at, value in enumerate(values)]


def _room(ticks: Sequence[Tick]) -> int:
    return LETTER * max(len(tick.label) for tick in ticks)
