"""A board or the leaderboard as a file. What users wrote stays text in each format."""

import csv
import io
import re
from collections.abc import Iterable, Sequence
from enum import StrEnum

from relarium.metrics import LABELS
from relarium.standings import Leaderboard, Standing, Standings
from relarium_webapp.pages.formats import score
from relarium_webapp.ranking.board import shown_metrics

BASELINE = "Constant baseline"

# A spreadsheet may split a line at semicolons, so a cell can also begin after one.
_FORMULA = re.compile(r"""(^|;)(?=[\s"]*[-=+@\uff0d\uff1d\uff0b\uff20])""")
_LATEX = str.maketrans(
    {
        **{mark: "\\" + mark for mark in "&%$#_{}"},
        **{mark: f"{{{mark}}}" for mark in "[]*"},
        "-": "-{}",
        "`": r"\textasciigrave{}",
        '"': r"\texttt{\char34}",
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
    }
)


class Format(StrEnum):
    CSV = "csv"
    JSON = "json"
    LATEX = "tex"

    @property
    def media_type(self) -> str:
        return {"csv": "text/csv", "json": "application/json", "tex": "text/x-tex"}[self]


def export_board(board: Standings, form: Format) -> str:
    if form is Format.JSON:
        return board.model_dump_json()
    return _board_csv(board) if form is Format.CSV else _board_latex(board)


def export_leaderboard(board: Leaderboard, form: Format) -> str:
    if form is Format.JSON:
        return board.model_dump_json()
    return _leaderboard_csv(board) if form is Format.CSV else _leaderboard_latex(board)


def spreadsheet_text(text: str) -> str:
    return _FORMULA.sub(r"\1'", text)


def latex_text(text: str) -> str:
    return " ".join(text.split()).translate(_LATEX)


def _board_csv(board: Standings) -> str:
    metrics = shown_metrics(board)
    lead = ["rank", "model", "author", "provenance"]
    rest = ["spread", "seeds", "tries", "withdrawn", "mean_with_withdrawn", "author_tries"]
    header = [*lead, *metrics, "low", "high", *rest, "p_value", "tied_with_leader"]

    def bounds(interval: tuple[float, float] | None) -> dict[str, float]:
        return dict(zip(("low", "high"), interval or (), strict=False))

    rows = [
        dict(row) | row.metrics | bounds(row.interval)
        for row in (*board.standings, *board.reported)
    ]
    if constant := board.baseline:
        interval = bounds(constant.intervals.get(board.metric))
        rows.append({"model": BASELINE, "provenance": "baseline"} | constant.metrics | interval)
    lines = ([*map(row.get, header), board.name, board.version] for row in rows)
    return _csv([*header, "board", "version"], lines)


def _leaderboard_csv(board: Leaderboard) -> str:
    fields = ["rank", "model", "author", "provenance", "points", "coverage", "wins", "tries"]
    fields.append("withdrawn")
    lines = (
        [
            *(getattr(row, name) for name in fields),
            *(row.results[t.board].value if t.board in row.results else None for t in board.tasks),
        ]
        for row in board.models
    )
    return _csv([*fields, *(f"{task.board} ({task.metric})" for task in board.tasks)], lines)


def _csv(header: Sequence[str], lines: Iterable[Sequence[object]]) -> str:
    out = io.StringIO()
    csv.writer(out).writerows(
        [spreadsheet_text(cell) if isinstance(cell, str) else cell for cell in line]
        for line in (header, *lines)
    )
    return out.getvalue()


def _board_latex(board: Standings) -> str:
    def figure(value: float | None) -> str:
        return "--" if value is None else score(value)

    def span(interval: tuple[float, float] | None) -> str:
        return " to ".join(map(score, interval)) if interval else "--"

    def cells(row: Standing) -> list[str]:
        mean = figure(row.metrics.get(board.metric))
        mean += "" if row.spread is None else rf" $\pm$ {score(row.spread)}"
        mean = rf"\textbf{{{mean}}}" if row.tied_with_leader else mean
        names = map(latex_text, (row.model, row.author, row.provenance))
        tries = _tries(row.tries, row.withdrawn)
        return [str(row.rank or "--"), *names, mean, span(row.interval), str(row.seeds), tries]

    constant = []
    if board.baseline:
        value = figure(board.baseline.metrics.get(board.metric))
        interval = span(board.baseline.intervals.get(board.metric))
        constant.append(["--", BASELINE, "", "", value, interval, "", ""])
    header = ["Rank", "Model", "Author", "Provenance", LABELS[board.metric], r"95\% interval"]
    return _table(
        f"{latex_text(board.name)}, version {board.version}. Mean and standard deviation over "
        "seeds. A paired test cannot tell the bold rows from the leader.",
        "rlllrrrr",
        [[*header, "Seeds", "Tries"]],
        list(map(cells, board.standings)),
        constant,
        list(map(cells, board.reported)),
    )


def _leaderboard_latex(board: Leaderboard) -> str:
    rows = [
        [
            str(row.rank),
            *map(latex_text, (row.model, row.author, row.provenance)),
            f"{row.points:.1f}",
            f"{row.coverage}/{len(board.tasks)}",
            str(row.wins),
            _tries(row.tries, row.withdrawn),
        ]
        for row in board.models
    ]
    return _table(
        "Points are the percentage of the constant baseline's error that a model removes, "
        "averaged over all tasks. A task that it did not enter counts as 0.",
        "rlllrrrr",
        [["Rank", "Model", "Author", "Provenance", "Points", "Tasks", "Wins", "Tries"]],
        rows,
    )


def _tries(tries: int, withdrawn: int) -> str:
    return f"{tries} ({withdrawn} withdrawn)" if withdrawn else str(tries)


def _table(caption: str, columns: str, *groups: Sequence[Sequence[str]]) -> str:
    """A table that needs no package, with a rule around each group of rows."""
    lines = [r"\begin{table}", r"\centering", rf"\caption{{{caption}}}"]
    lines += [rf"\begin{{tabular}}{{{columns}}}", r"\hline"]
    for group in filter(None, groups):
        lines += [*(" & ".join(row) + r" \\" for row in group), r"\hline"]
    return "\n".join([*lines, r"\end{tabular}", r"\end{table}", ""])
