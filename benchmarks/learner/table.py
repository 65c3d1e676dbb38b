"""The result of each task, side by side."""

from rich import box
from rich.console import Console
from rich.table import Table

Figures = dict[str, tuple[float, float]]
"""By what was measured: our figure and the peer's."""
Results = dict[str, Figures]

SHOWN = ("dbformer_train", "default_train", "sage_train", "predict", "graph")


def ratio(figures: Figures, name: str) -> float:
    ours, theirs = figures[name]
    return theirs / ours if name in ("graph", "memory") else ours / theirs


def print_table(results: Results) -> None:
    table = Table("task", *SHOWN, box=box.MARKDOWN, caption="ratio (ours / the peer's)")
    for board, figures in results.items():
        table.add_row(board, *(_cell(figures, name) for name in SHOWN))
    Console(width=180).print(table)
    ours, theirs = next(iter(results.values()))["memory"]
    print(f"Peak memory: {ours:,.0f} MB, and the peer's {theirs:,.0f} MB.")


def _cell(figures: Figures, name: str) -> str:
    digits = 3 if name == "graph" else 0
    ours, theirs = figures[name]
    return f"{ratio(figures, name):.1f}x ({ours:,.{digits}f} / {theirs:,.{digits}f})"
