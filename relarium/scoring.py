"""Checks a file of predictions and scores it. The server and the learner both score here."""

import hashlib

import numpy as np
import polars as pl

from relarium.diagnosis import Diagnosis, confusion, residuals
from relarium.errors import first_few
from relarium.faults import Faults, SubmissionError
from relarium.keys import class_names
from relarium.metrics import Codes, Floats, block_losses, classification_score, regression_score
from relarium.records import Score
from relarium.sheets import Sheet, open_sheet
from relarium.spellings import read_numbers, resolve_classes, resolve_keys
from relarium.task import FOLD, PREDICTION, Task, TaskKind, probability_column

PROBABILITY_TOLERANCE = 0.02
LARGEST_PREDICTION = 1e100
# A probability that was computed as 1 - p may lie this far outside its range.
_ROUNDING = 1e-6


class Verdict(Score):
    scored_rows: int
    ignored_rows: int
    """Lines for rows outside the tested folds."""
    losses: tuple[float, ...]
    """`block_losses` of the tested rows' misses, or of their squared errors."""
    diagnosis: Diagnosis
    fingerprint: str = ""
    """A hash of the values that were scored, whatever the file's format and order."""


def score_predictions(
    task: Task, answers: pl.DataFrame, content: bytes, *, megabytes: int | None = None
) -> Verdict:
    """Score a submission against a task's answers (see `relarium.folds`) on its tested folds.

    `content` is CSV, gzipped CSV or Parquet, and `megabytes` bounds what it may unpack to.
    """
    faults = Faults()
    tested = answers.filter(answers[FOLD].is_in(task.tested_folds))
    matched, ignored = _match(task, answers, tested, open_sheet(task, content, megabytes), faults)
    truth = tested[PREDICTION]
    if task.kind is TaskKind.CLASSIFICATION:
        given, probabilities = (
            _classes(task, matched, faults),
            _probabilities(task, matched, faults),
        )
        faults.refuse_if_any()
        right = resolve_classes(class_names(truth), task.classes, ",").to_numpy()
        score = classification_score(right, given, len(task.classes), probabilities)
        diagnosis = Diagnosis(confusion=confusion(right, given, task.classes))
        losses = (right != given).astype(np.float64)
        scored = given.tobytes() + (b"" if probabilities is None else probabilities.tobytes())
    else:
        predicted = _amounts(task, matched, faults)
        faults.refuse_if_any()
        label_mean = float(answers[PREDICTION].to_numpy().mean())
        score = regression_score(truth.to_numpy(), predicted, label_mean)
        diagnosis = Diagnosis(residuals=residuals(truth.to_numpy(), predicted))
        losses, scored = (predicted - truth.to_numpy()) ** 2, predicted.tobytes()
    return Verdict(
        **dict(score),
        scored_rows=len(tested),
        ignored_rows=ignored,
        losses=tuple(block_losses(losses)),
        diagnosis=diagnosis,
        fingerprint=hashlib.sha256(scored).hexdigest(),
    )


def _match(
    task: Task, answers: pl.DataFrame, tested: pl.DataFrame, sheet: Sheet, faults: Faults
) -> tuple[Sheet, int]:
    """The line that predicts each tested row, and the count of lines for other rows."""
    key, lines = list(task.key), sheet.cells
    read = [resolve_keys(lines[name], answers[name], sheet.separator) for name in key]
    is_unread = pl.select(pl.any_horizontal(unread for _, unread in read)).to_series()
    # `fold` is reserved, so it can number the lines without meeting a key column's name.
    numbered = pl.DataFrame([values for values, _ in read]).with_row_index(FOLD).filter(~is_unread)
    numbered, repeats = _first_of_each_key(key, numbered, lines, answers)
    found = tested[key].join(numbered, on=key, how="left", nulls_equal=True, maintain_order="left")
    line_of_row = found[FOLD].drop_nulls()
    others = numbered.filter(~numbered[FOLD].is_in(line_of_row.implode()))
    strangers = is_unread.arg_true()
    if len(others):
        unknown = others.join(answers[key], on=key, how="anti", nulls_equal=True)
        strangers = pl.concat([strangers, unknown[FOLD]]).sort()
    faults.note(lines[strangers], key, "not in folds.csv", "key")
    faults.note(lines[repeats], key, "repeated", "key")
    faults.note(tested.filter(found[FOLD].is_null()), key, "missing", "tested key")
    return Sheet(lines[line_of_row], sheet.separator), len(others)


def _first_of_each_key(
    key: list[str], numbered: pl.DataFrame, lines: pl.DataFrame, answers: pl.DataFrame
) -> tuple[pl.DataFrame, pl.Series]:
    """The first line of each key, and the numbers of the lines that wrongly repeat one."""
    is_first = _is_first(numbered[key])
    repeats = numbered[FOLD].filter(~is_first)
    if len(repeats) and not _is_first(answers[key]).all():
        # Rows share a key, so the same line may stand once for each of them.
        repeats = repeats.filter(_is_first(lines).gather(repeats))
    return numbered.filter(is_first), repeats


def _is_first(rows: pl.DataFrame) -> pl.Series:
    return (rows.to_series() if rows.width == 1 else rows.to_struct()).is_first_distinct()


def _amounts(task: Task, matched: Sheet, faults: Faults) -> Floats:
    predicted: Floats = read_numbers(matched.cells[PREDICTION], matched.separator).to_numpy()
    unfit = matched.cells.filter(pl.Series(~(np.abs(predicted) < LARGEST_PREDICTION)))
    faults.note(unfit, [*task.key, PREDICTION], "not a finite number", "prediction")
    return predicted


def _classes(task: Task, matched: Sheet, faults: Faults) -> Codes:
    codes = resolve_classes(matched.cells[PREDICTION], task.classes, matched.separator)
    faults.note(
        matched.cells.filter(codes.is_null()),
        [*task.key, PREDICTION],
        f"not among the classes ({first_few(map(repr, task.classes))})",
        "prediction",
    )
    return codes.to_numpy()


def _probabilities(task: Task, matched: Sheet, faults: Faults) -> Floats | None:
    cells, names = matched.cells, [probability_column(label) for label in task.classes]
    missing = [name for name in names if name not in cells.columns]
    if len(missing) == len(names):
        return None
    if len(names) > 2 and missing:
        raise SubmissionError(f"Give a probability for every class: {first_few(missing)} lacking.")
    given = [name for name in names if name not in missing]
    values = np.column_stack([read_numbers(cells[name], matched.separator) for name in given])
    with np.errstate(invalid="ignore", over="ignore"):
        if missing:  # Of two classes, one's probability gives the other's.
            values = np.insert(values, names.index(missing[0]), 1 - values[:, 0], axis=1)
        in_range = (np.abs(values - 0.5) <= 0.5 + _ROUNDING).all(1)
        fit = in_range & (np.abs(values.sum(1) - 1) <= PROBABILITY_TOLERANCE)
    fault = "not a set of probabilities that sum to 1"
    faults.note(cells.filter(pl.Series(~fit)), [*task.key, *given[:4]], fault, "line")
    return values
