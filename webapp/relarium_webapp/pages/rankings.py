"""Gathers what the pages of a board and of the leaderboard show."""

from dataclasses import dataclass
from math import ceil

from markupsafe import Markup

from relarium.errors import NotFoundError
from relarium.standings import Contest, Edition, Leaderboard, Placing, Standings
from relarium.task import Task
from relarium_webapp.boards import (
    BoardVersion,
    at_version,
    closed_boards,
    editions,
    find_board,
    open_boards,
)
from relarium_webapp.pages.plots import DifferencePlot, difference_plot, heat_cells
from relarium_webapp.ranking.board import read_standings, shown_metrics
from relarium_webapp.ranking.leaderboard import read_leaderboard
from relarium_webapp.ranking.tries import read_order
from relarium_webapp.site import Site

BOARD_ROWS = 50
LEADERBOARD_ROWS = 20


@dataclass(frozen=True)
class Paging:
    number: int
    size: int
    rows: int

    def __post_init__(self) -> None:
        if not 1 <= self.number <= self.last:
            raise NotFoundError(f"There is no page {self.number}. Choose from 1 to {self.last}.")

    @property
    def last(self) -> int:
        return max(1, ceil(self.rows / self.size))

    @property
    def window(self) -> slice:
        return slice((self.number - 1) * self.size, self.number * self.size)


@dataclass(frozen=True)
class Sheet:
    """One page of a board's rows."""

    board: Standings
    metrics: list[str]
    paging: Paging


@dataclass(frozen=True)
class BoardView:
    found: BoardVersion
    sheet: Sheet
    editions: list[Edition]


@dataclass(frozen=True)
class LeaderboardView:
    leaderboard: Leaderboard
    shown: tuple[Placing, ...]
    heat: list[tuple[Contest, Markup]]
    """The tasks on which a shown model has a score, each with its cells."""
    paging: Paging
    plot: DifferencePlot | None
    closed: list[str]
    example: Task | None
    """A task to send a first submitter to."""


def read_sheet(site: Site, board: BoardVersion, page: int = 1, rows: int = BOARD_ROWS) -> Sheet:
    order = read_order(site, board)
    paging = Paging(page, rows, max(len(order.ranked), len(order.reported)))
    standings = read_standings(site, board, paging.window)
    return Sheet(standings, shown_metrics(standings), paging)


def board_view(site: Site, name: str, version: str | None, page: int) -> BoardView:
    found = at_version(site, find_board(site, name), version)
    return BoardView(found, read_sheet(site, found, page), editions(site, found))


def leaderboard_view(site: Site, page: int) -> LeaderboardView:
    board = read_leaderboard(site)
    paging = Paging(page, LEADERBOARD_ROWS, len(board.models))
    plot = difference_plot(board.comparison) if board.comparison else None
    shown = board.models[paging.window]
    entered = [task for task in board.tasks if any(task.board in row.results for row in shown)]
    heat = [(task, heat_cells(task.board, shown)) for task in entered]
    example = next((one.task for one in open_boards(site)), None)
    return LeaderboardView(board, shown, heat, paging, plot, closed_boards(site), example)
