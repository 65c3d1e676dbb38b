import csv
import io
from datetime import datetime
from itertools import count

import numpy as np
import pytest

from relarium.standings import Contest
from relarium_webapp.exports import Format, export_leaderboard, latex_text, spreadsheet_text
from relarium_webapp.ranking.leaderboard import leaderboard as combine
from relarium_webapp.ranking.leaderboard import points, tally
from relarium_webapp.ranking.tries import Order, Try, gather, mean_of, rank_series
from relarium_webapp.ranking.uncertainty import Uncertainty, assess

NOW = datetime(2024, 1, 1)
numbers = count(1)
boards = {}


def attempt(model, value, board="t0", seed=None, author="ann", provenance="scored", gone=False):
    metrics, withdrawn_at = {"accuracy": value}, NOW if gone else None
    boards[number := next(numbers)] = board
    return Try(number, model, author, provenance, seed, metrics, NOW, withdrawn_at)


def leaderboard(tasks, tries):
    def order(task):
        return Order.of([one for one in tries if boards[one.id] == task.board], task.metric)

    return combine([tally(task, order(task)) for task in tasks])


def contests(number):
    return [
        Contest(board=f"t{n}", version="v", metric="accuracy", baseline=0.5) for n in range(number)
    ]


def everywhere(model, value, tasks, **options):
    return [attempt(model, value, task.board, **options) for task in tasks]


def test_a_repeated_seed_shares_its_weight_and_no_seed_stands_alone():
    repeated = [attempt("m", value, seed=0) for value in (0.5, 0.6, 1.0)]
    assert mean_of([*repeated, attempt("m", 0.9, seed=1)], "accuracy") == pytest.approx(0.8)
    unseeded = [attempt("m", value) for value in (0.5, 0.6, 1.0)]
    assert mean_of([*unseeded, attempt("m", 0.9, seed=1)], "accuracy") == pytest.approx(0.75)


def test_rounding_breaks_no_tie():
    tries = [attempt("a", 0.1), attempt("a", 0.2), attempt("b", 0.15), attempt("c", 0.14)]
    assert [row.rank for row in rank_series(gather(tries), "accuracy")] == [1, 1, 3]


def test_the_same_predictions_under_many_seeds_tie_with_themselves():
    tries = [attempt("one", 0.5), *(attempt("many", 0.5, seed=seed) for seed in range(6))]
    losses = {one.id: np.tile([0.0, 1.0], 50) for one in tries}
    leader, other = assess(gather(tries), "accuracy", losses)
    assert other.p_value == 1 and other.interval == pytest.approx(leader.interval)


def test_nothing_is_said_without_losses():
    tries = [attempt("old", 1.0), attempt("new", 0.5)]
    old, new = assess(gather(tries), "accuracy", {tries[1].id: np.array([0.0, 1.0])})
    assert old == Uncertainty() and new.interval and new.p_value is None


def test_entering_only_easy_tasks_wins_nothing():
    tasks = contests(5)
    tries = [*everywhere("picky", 1.0, tasks[:1]), *everywhere("steady", 0.7, tasks)]
    tries += everywhere("boast", 1.0, tasks, provenance="self-reported")
    tries += [*everywhere("brave", 1.0, tasks[:1]), *everywhere("brave", 0.1, tasks[1:])]
    rows = leaderboard(tasks, tries).models
    assert [(row.rank, row.model, round(row.points), row.coverage) for row in rows] == [
        (1, "steady", 40, 5),
        (2, "brave", 20, 5),
        (2, "picky", 20, 1),
    ]


@pytest.mark.parametrize("value", [0.0, 1.0])
def test_a_namesake_does_not_move_the_sites_model(value):
    tasks = contests(3)
    own = everywhere("dbformer", 0.8, tasks[:2], author="relarium-learner", provenance="reproduced")
    (alone,) = leaderboard(tasks, own).models
    crowded = leaderboard(tasks, own + everywhere("dbformer", value, tasks)).models
    (row,) = (row for row in crowded if row.provenance == "reproduced")
    assert (row.points, row.coverage, row.tries) == (alone.points, 2, 2)


@pytest.mark.parametrize(
    ("metric", "baseline", "value", "earned"),
    [("rmse", 4, 1, 75), ("rmse", 4, 9, 0), ("accuracy", 1, 1, 0), ("accuracy", None, 1, 0)],
)
def test_points(metric, baseline, value, earned):
    task = Contest(board="t", version="v", metric=metric, baseline=baseline)
    assert points(task, value) == earned


def test_the_comparison_takes_only_shared_tasks():
    tasks = contests(8)
    tries = [*everywhere("a", 0.9, tasks), *everywhere("b", 0.8, tasks[:7])]
    tries += [*everywhere("c", 0.8, tasks[2:]), *everywhere("narrow", 1.0, tasks[2:4])]
    comparison = leaderboard(tasks, tries).comparison
    assert [(m.model, m.mean_rank) for m in comparison.models] == [("a", 1), ("b", 2.5), ("c", 2.5)]
    assert comparison.boards == ("t2", "t3", "t4", "t5", "t6")
    assert leaderboard(tasks, everywhere("a", 0.9, tasks)).comparison is None
    assert leaderboard([], []).models == ()


@pytest.mark.parametrize("name", ["=1+1", "+1", "-1", "@SUM(A1)", " =1", "\t=1", "\uff1d1"])
def test_a_name_is_no_formula(name):
    tasks = [Contest(board=name, version="v", metric="accuracy", baseline=0.5)]
    board = leaderboard(tasks, [attempt(name, 0.75, name, author=name)])
    header, row = csv.reader(io.StringIO(export_leaderboard(board, Format.CSV)))
    assert (header[-1], row[1:3], row[-1]) == (f"'{name} (accuracy)", [f"'{name}"] * 2, "0.75")


def test_text_stays_text():
    assert spreadsheet_text("a-b;=1;c") == "a-b;'=1;c"
    assert latex_text(r"\input{a_b} 5% ^^5c $&#") == (
        r"\textbackslash{}input\{a\_b\} 5\% \textasciicircum{}\textasciicircum{}5c \$\&\#"
    )
