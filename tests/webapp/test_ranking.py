import csv
import io
from datetime import datetime
from itertools import count
from statistics import stdev

import numpy as np
import pytest

from relarium.metrics import block_losses, resampled_scores
from relarium.standings import Contest
from relarium_webapp.exports import Format, export_leaderboard, latex_text, spreadsheet_text
from relarium_webapp.pages.plots import heat_cells
from relarium_webapp.ranking.leaderboard import leaderboard as combine
from relarium_webapp.ranking.leaderboard import points, tally
from relarium_webapp.ranking.told import ABSENT, tabulate
from relarium_webapp.ranking.tries import Order, Try, gather, mean_of, rank_series, spread_of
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


def test_tries_count_on_a_task_where_all_were_withdrawn():
    tries = [attempt("m", 0.9, "t0"), attempt("m", 0.6, "t0", gone=True)]
    tries += [attempt("m", 0.7, "t1", gone=True), attempt("gone", 1.0, "t1", gone=True)]
    (row,) = leaderboard(contests(2), tries).models
    assert (row.coverage, row.wins, row.tries, row.withdrawn) == (1, 1, 3, 2)


def test_a_kept_heat_cell_follows_its_rank_and_its_points():
    def cells(baseline, *tries):
        task = Contest(board="t0", version="v", metric="accuracy", baseline=baseline)
        return heat_cells("t0", leaderboard([task], [attempt("m", 0.75), *tries]).models[-1:])

    cell = '<td class="number heat-{}" title="Rank {}, {} points">0.7500</td>'.format
    assert cells(0.5) == cell("3 ranking", 1, "50.0")
    assert cells(0.5, attempt("better", 0.8)) == cell("3 ", 2, "50.0")
    assert cells(0.75) == cell("0 ranking", 1, "0.0")


@pytest.mark.parametrize("metric", ["accuracy", "rmse"])
@pytest.mark.parametrize("rows", [40, 2_345])
def test_a_rows_interval_is_that_of_the_mean_of_its_seeds_scores(metric, rows):
    misses = (np.random.default_rng(0).random((3, rows)) < [[0.1], [0.3], [0.6]]).astype(float)
    values = np.sqrt(misses.mean(1)) if metric == "rmse" else 1 - misses.mean(1)
    blocks = np.array([block_losses(one) for one in misses])
    tries = [
        attempt("m", 0, seed=seed)._replace(metrics={metric: value})
        for seed, value in zip((0, 0, 1), values, strict=True)
    ]
    losses = {one.id: own for one, own in zip(tries, blocks, strict=True)}
    (found,) = assess(gather(tries), metric, losses)
    means = np.array([0.25, 0.25, 0.5]) @ resampled_scores(metric, values, blocks)
    assert found.interval == pytest.approx(np.quantile(means, [0.025, 0.975]), abs=1e-12)


def test_like_records_make_a_table_of_their_own():
    folds = [{"fold": 0, "fit": {"loss": 0.5}}, {"fold": 1, "device": "cpu"}]
    facts = {"folds": folds, "net": {"sizes": [8, 4], "bias": False}, "steps": None, "skip": 0}
    plain, grid = tabulate("Details", facts)
    assert plain.rows == [
        ("net.sizes", "8, 4"),
        ("net.bias", "false"),
        ("steps", ABSENT),
        ("skip", "0"),
    ]
    assert (grid.title, grid.columns) == ("Details: folds", ["fold", "fit.loss", "device"])
    assert grid.rows == [["0", "0.5", ABSENT], ["1", ABSENT, "cpu"]]
    assert tabulate("Settings", {}) == []


@pytest.mark.parametrize("value", [[], [{}], [{"a": 1}, 2], [{str(n): n} for n in range(99)]])
def test_other_lists_stay_in_one_cell(value):
    (plain,) = tabulate("Details", {"odd": value})
    assert [name for name, _ in plain.rows] == ["odd"]


@pytest.mark.parametrize("values", [[0.1] * 3, [0.81, 0.83, 0.9], [0.0, 1.7e308] * 9])
def test_the_spread_is_the_sample_standard_deviation(values):
    assert spread_of(values) == pytest.approx(stdev(values), rel=1e-14, abs=0)
