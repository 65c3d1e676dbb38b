"""Checks a file of predictions and scores it. The server and the learner both score here."""

import numpy as np
import polars as pl

from relarium.errors import RelariumError, first_few
from relarium.keys import class_names, parse_values
from relarium.metrics import Floats, block_losses, classification_score, regression_score
from relarium.records import Score
from relarium.task import FOLD, PREDICTION, Task, TaskKind, probability_column

PROBABILITY_TOLERANCE = 0.02
LARGEST_PREDICTION = 1e100


class SubmissionError(RelariumError):
    """The predictions do not fit the task."""


class Verdict(Score):
    scored_rows: int
    ignored_rows: int
    """Lines for rows outside the tested folds."""
    losses: tuple[float, ...]
    """`block_losses` of the tested rows' misses, or of their squared errors."""


def score_predictions(task: Task, answers: pl.DataFrame, csv: bytes) -> Verdict:
    """Score a submission against a task's answers (see `relarium.folds`) on its tested folds."""
    lines = _read(task, csv)
    tested = answers.filter(answers[FOLD].is_in(task.tested_folds))
    lines, line_of_row = _match(task, answers, tested, lines)
    matched, truth = lines[line_of_row], tested[PREDICTION]
    if task.kind is TaskKind.CLASSIFICATION:
        score, losses = _score_classes(task, truth, matched)
    else:
        predicted = parse_values(matched[PREDICTION], pl.Float64()).to_numpy()
        unfit = pl.Series(~(np.abs(predicted) < LARGEST_PREDICTION))
        _refuse(matched.filter(unfit), [*task.key, PREDICTION], "not a finite number", "prediction")
        label_mean = float(answers[PREDICTION].to_numpy().mean())
        score = regression_score(truth.to_numpy(), predicted, label_mean)
        losses = (predicted - truth.to_numpy()) ** 2
    ignored = len(lines) - line_of_row.n_unique()
    return Verdict(
        **dict(score),
        scored_rows=len(tested),
        ignored_rows=ignored,
        losses=tuple(block_losses(losses)),
    )


def _read(task: Task, csv: bytes) -> pl.DataFrame:
    wanted = [*task.key, PREDICTION]
    try:
        lines = pl.read_csv(csv, infer_schema=False)
    except (pl.exceptions.PolarsError, OSError) as error:
        cause = str(error).splitlines()[0]
        raise SubmissionError(f"The predictions are not a readable CSV file: {cause}.") from None
    if missing := [name for name in wanted if name not in lines.columns]:
        raise SubmissionError(
            f"The header lacks {first_few(missing)}. It has {first_few(map(repr, lines.columns))}"
            f", and needs {', '.join(wanted)}, separated by commas."
        )
    return lines.filter(~pl.all_horizontal(pl.all().is_null()))


def _match(
    task: Task, answers: pl.DataFrame, tested: pl.DataFrame, lines: pl.DataFrame
) -> tuple[pl.DataFrame, pl.Series]:
    """The lines, and for each tested row the number of the one line that predicts it."""
    key = list(task.key)
    known = answers[key].unique()
    if len(known) < len(answers):  # Rows share a key, so a line may stand once for each of them.
        lines = lines.unique(maintain_order=True)
    keys = pl.DataFrame(parse_values(lines[name], known.schema[name]) for name in key)
    # `fold` is reserved, so it can number the lines without meeting a key column's name.
    numbered = keys.with_row_index(FOLD)
    strangers = numbered.join(known, on=key, how="anti", nulls_equal=True)[FOLD].sort()
    _refuse(lines[strangers], key, "not in folds.csv", "key")
    _refuse(lines.filter(~keys.to_struct().is_first_distinct()), key, "repeated", "key")
    found = tested[key].join(numbered, on=key, how="left", nulls_equal=True, maintain_order="left")
    _refuse(tested.filter(found[FOLD].is_null()), key, "missing", "tested key")
    return lines, found[FOLD]


def _score_classes(task: Task, truth: pl.Series, matched: pl.DataFrame) -> tuple[Score, Floats]:
    codes = {name: code for code, name in enumerate(task.classes)}

    def encode(labels: pl.Series) -> pl.Series:
        return class_names(labels).replace_strict(codes, default=None, return_dtype=pl.Int64)

    text = matched[PREDICTION]
    labels = text.fill_null("") if truth.dtype == pl.String else parse_values(text, truth.dtype)
    predicted = encode(labels)
    _refuse(
        matched.filter(predicted.is_null()),
        [*task.key, PREDICTION],
        f"not among the classes ({first_few(map(repr, task.classes))})",
        "prediction",
    )
    right, given = encode(truth).to_numpy(), predicted.to_numpy()
    score = classification_score(right, given, len(codes), _probabilities(task, matched))
    return score, (right != given).astype(np.float64)


def _probabilities(task: Task, matched: pl.DataFrame) -> Floats | None:
    names = [probability_column(label) for label in task.classes]
    missing = [name for name in names if name not in matched.columns]
    if len(missing) == len(names):
        return None
    if len(names) > 2 and missing:
        raise SubmissionError(f"Give a probability for every class: {first_few(missing)} lacking.")
    given = [name for name in names if name not in missing]
    values = np.column_stack([parse_values(matched[name], pl.Float64()) for name in given])
    if missing:  # Of two classes, one's probability gives the other's.
        values = np.insert(values, names.index(missing[0]), 1 - values[:, 0], axis=1)
    fit = (values >= 0).all(1) & (np.abs(values.sum(1) - 1) <= PROBABILITY_TOLERANCE)
    fault = "not a set of probabilities that sum to 1"
    _refuse(matched.filter(pl.Series(~fit)), [*task.key, *given[:4]], fault, "line")
    return values


def _refuse(rows: pl.DataFrame, shown: list[str], fault: str, noun: str) -> None:
    if rows.is_empty():
        return
    examples = "; ".join(
        ", ".join(
            f"{name}={'' if value is None else str(value)[:40]}" for name, value in row.items()
        )
        for row in rows[shown].head(3).iter_rows(named=True)
    )
    count = f"1 {noun} is" if len(rows) == 1 else f"{len(rows):,} {noun}s are"
    raise SubmissionError(f"{count} {fault}: {examples}{'; …' if len(rows) > 3 else ''}")
