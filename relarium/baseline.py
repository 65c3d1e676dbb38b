"""The score to beat: that of a constant which knows only the labels that a model may know."""

import numpy as np
import polars as pl

from relarium.metrics import classification_score, regression_score
from relarium.records import Score
from relarium.task import FOLD, FOLD_COUNT, PREDICTION


def constant_score(answers: pl.DataFrame, tested_folds: tuple[int, ...], classes: int) -> Score:
    """Each tested fold gets the majority class, or the mean, of the other folds."""
    folds = answers[FOLD].to_numpy().astype(np.int64)
    tested = np.isin(folds, tested_folds)
    if classes:
        codes = answers[PREDICTION].rank("dense").cast(pl.Int64).to_numpy() - 1
        cells = np.bincount(folds * classes + codes, minlength=FOLD_COUNT * classes)
        counts = cells.reshape(FOLD_COUNT, classes)
        majority = (counts.sum(0) - counts).argmax(1)
        return classification_score(codes[tested], majority[folds[tested]], classes)
    labels = answers[PREDICTION].to_numpy()
    sums, sizes = np.bincount(folds, labels), np.bincount(folds)
    means = (sums.sum() - sums) / (sizes.sum() - sizes)
    return regression_score(labels[tested], means[folds[tested]], float(labels.mean()))
