"""Lays out the critical-difference plot and the heat map. The style sheet colours them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from math import ceil

from markupsafe import Markup

from relarium.standings import Comparison, MeanRank, Placing
from relarium_webapp.pages.formats import score

WIDTH = 440
AXIS_START, AXIS_END = 10, 230
AXIS_Y = 62
BAR_STEP, LABEL_STEP = 9, 36
POINTS_PER_SHADE = 20
KEPT_CELLS = 20_000

_NOT_ENTERED = '<td class="number soft">\N{EN DASH}</td>'


@dataclass(frozen=True)
class Label:
    model: MeanRank
    x: float
    y: float


@dataclass(frozen=True)
class Bar:
    start: float
    end: float
    y: float


@dataclass(frozen=True)
class DifferencePlot:
    width: float
    height: float
    axis: Bar
    ruler: Bar
    """As long as the critical difference, or as the axis if that is shorter."""
    ticks: Sequence[tuple[int, float]]
    bars: Sequence[Bar]
    labels: Sequence[Label]


def difference_plot(comparison: Comparison) -> DifferencePlot:
    """The best rank lies at the right, beside the names, so that no two lines cross."""
    models, distance = comparison.models, comparison.critical_difference
    count = len(models)

    def x(rank: float) -> float:
        return round(AXIS_END - (AXIS_END - AXIS_START) * (rank - 1) / (count - 1), 1)

    groups = alike([model.mean_rank for model in models], distance)
    top = AXIS_Y + BAR_STEP * len(groups) + 28
    return DifferencePlot(
        width=WIDTH,
        height=top + LABEL_STEP * (count - 1) + 26,
        axis=Bar(AXIS_START, AXIS_END, AXIS_Y),
        ruler=Bar(x(min(1 + distance, count)), AXIS_END, 24),
        ticks=[(rank, x(rank)) for rank in range(1, count + 1)],
        bars=[
            Bar(x(worst), x(best), AXIS_Y + 4 + BAR_STEP * (row + 1))
            for row, (best, worst) in enumerate(groups)
        ],
        labels=[
            Label(model, x(model.mean_rank), top + LABEL_STEP * row)
            for row, model in enumerate(models)
        ],
    )


def alike(ranks: Sequence[float], distance: float) -> list[tuple[float, float]]:
    """The ends of each longest stretch of ascending `ranks` that lies within `distance`."""
    groups, reached = [], 0
    for first, rank in enumerate(ranks):
        last = max(n for n, other in enumerate(ranks) if other - rank <= distance)
        if last > max(first, reached):
            groups.append((rank, ranks[last]))
            reached = last
    return groups


def heat_cells(board: str, models: Sequence[Placing]) -> Markup:
    """One task's row. The map has thousands of cells, too many for a template to fill in time."""
    results = [model.results.get(board) for model in models]
    cells = [_NOT_ENTERED if r is None else _heat_cell(r.value, r.rank, r.points) for r in results]
    return Markup("".join(cells))


@lru_cache(KEPT_CELLS)
def _heat_cell(value: float, rank: int, points: float) -> str:
    """It holds numbers alone, so nothing needs escaping."""
    style = f"number heat-{ceil(points / POINTS_PER_SHADE)} {'ranking' if rank == 1 else ''}"
    return f'<td class="{style}" title="Rank {rank}, {points:.1f} points">{score(value)}</td>'
