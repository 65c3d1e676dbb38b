"""Metrics, each with a 95% bootstrap interval.

Every metric here is a function of sums over rows. So the rows are summed once, into at most
`BLOCKS` random blocks, and a resample is a weighted sum of blocks: a million rows cost little more
than a thousand. Up to `BLOCKS` rows, this is the ordinary bootstrap over rows.
"""

from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from relarium.hashing import mix, shuffled
from relarium.records import Score

BLOCKS = 1_000
RESAMPLES = 1_000

LABELS = {
    "accuracy": "Accuracy",
    "macro_f1": "Macro-F1",
    "auroc": "AUROC",
    "rmse": "RMSE",
    "mae": "MAE",
    "r2": "R²",
    "nrmse": "NRMSE",
}
LOWER_IS_BETTER = frozenset({"rmse", "mae", "nrmse"})
CLASSIFICATION_METRICS = ("accuracy", "macro_f1", "auroc")
REGRESSION_METRICS = ("rmse", "mae", "r2", "nrmse")

Floats = NDArray[np.float64]
Codes = NDArray[np.int64]


@lru_cache(maxsize=4)
def _block_weights(blocks: int) -> Floats:
    """How often each block is drawn, as [1 + resamples, blocks]."""
    draws = mix(np.arange(RESAMPLES * blocks, dtype=np.uint64)) % np.uint64(blocks)
    cells = np.repeat(np.arange(RESAMPLES) * blocks, blocks) + draws.astype(np.intp)
    counts = np.bincount(cells, minlength=len(cells)).reshape(RESAMPLES, blocks)
    return np.vstack([np.ones(blocks), counts])


class _Bootstrap:
    """Sums over rows. The first of each result is the sample's own, the rest are resamples'."""

    def __init__(self, rows: int) -> None:
        self.blocks = min(rows, BLOCKS)
        self.block = shuffled(rows) % self.blocks
        self.weights = _block_weights(self.blocks)
        self.rows = self.total(np.ones(rows))

    def total(self, values: NDArray[np.float64 | np.bool_]) -> Floats:
        return self._resampled(np.bincount(self.block, values, self.blocks))

    def by_class(self, codes: Codes, classes: int, values: Floats | None = None) -> Floats:
        sums = np.bincount(self.block * classes + codes, values, self.blocks * classes)
        return self._resampled(sums.reshape(self.blocks, classes))  # [1 + resamples, classes]

    def _resampled(self, sums: NDArray[Any]) -> Floats:
        totals: Floats = self.weights @ sums
        return totals


def classification_score(
    truth: Codes, predicted: Codes, classes: int, probabilities: Floats | None = None
) -> Score:
    bootstrap = _Bootstrap(len(truth))
    hits = bootstrap.by_class(truth, classes, (truth == predicted).astype(np.float64))
    seen = bootstrap.by_class(truth, classes) + bootstrap.by_class(predicted, classes)
    with np.errstate(invalid="ignore", divide="ignore"):
        samples = {
            "accuracy": hits.sum(1) / bootstrap.rows,
            "macro_f1": _mean_of_defined(2 * hits / seen),
        }
        if probabilities is not None:
            samples["auroc"] = _auroc(bootstrap, truth, probabilities)
    return _summarise(samples)


def regression_score(truth: Floats, predicted: Floats, label_mean: float) -> Score:
    """`label_mean` is over all labelled rows, tested or not."""
    bootstrap = _Bootstrap(len(truth))
    error, centred = predicted - truth, truth - truth.mean()
    with np.errstate(invalid="ignore", divide="ignore", over="ignore"):
        squares = bootstrap.total(error**2)
        raw_spread = bootstrap.total(centred**2)
        spread = raw_spread - bootstrap.total(centred) ** 2 / bootstrap.rows
        samples = {
            "rmse": np.sqrt(squares / bootstrap.rows),
            "mae": bootstrap.total(np.abs(error)) / bootstrap.rows,
            # Where the labels are all equal, rounding leaves a spread that is not quite zero.
            "r2": np.where(spread > 1e-12 * raw_spread, 1 - squares / spread, np.nan),
        }
        if label_mean > 0:
            samples["nrmse"] = samples["rmse"] / label_mean
    return _summarise(samples)


def block_losses(losses: Floats) -> Floats:
    """The rows' losses, summed into the bootstrap's blocks. Two entries' sums can be paired."""
    blocks = min(len(losses), BLOCKS)
    return np.bincount(shuffled(len(losses)) % blocks, losses, blocks).astype(np.float64)


def badness(metric: str, value: float) -> float:
    """A sort key, lowest for the best. Values that differ by rounding alone are equal under it."""
    return float(f"{value if metric in LOWER_IS_BETTER else -value:.12g}")


def error_of(metric: str, value: float) -> float:
    """A ranking metric as a distance from perfection."""
    return value if metric in LOWER_IS_BETTER else 1 - value


def resampled_scores(metric: str, values: Floats, losses: Floats) -> Floats:
    """Accuracy or RMSE on the sample and on each resample, as [entries, 1 + resamples].

    `values` are some entries' scores on one task, and `losses` their `block_losses`.
    """
    is_root = metric == "rmse"
    mean_losses = values**2 if is_root else 1 - values
    # The count of tested rows, which sizes the blocks, is a summed loss over its mean.
    worst, rows = mean_losses.argmax(), losses.shape[1]
    if rows == BLOCKS and mean_losses[worst] >= np.finfo(np.float64).tiny:
        rows = max(rows, round(losses[worst].sum() / mean_losses[worst]))
    # Only the sizes matter, and the first `rows % BLOCKS` blocks hold one row more.
    bootstrap = _Bootstrap(losses.shape[1])
    sizes = rows // bootstrap.blocks + (np.arange(bootstrap.blocks) < rows % bootstrap.blocks)
    weights = bootstrap.weights.T  # [blocks, 1 + resamples]
    means: Floats = (losses @ weights) / (sizes @ weights)
    return np.sqrt(means) if is_root else 1 - means


def _auroc(bootstrap: _Bootstrap, truth: Codes, probabilities: Floats) -> Floats:
    """The mean over classes of one against the rest; with two classes, that of the second.

    A row's placement is the share of the other side that it ranks correctly against. Resampling
    the placements of both sides is the first-order form of resampling the pairs.
    """
    classes = probabilities.shape[1]
    areas = []
    for code in [1] if classes == 2 else range(classes):
        positive = truth == code
        if positive.all() or not positive.any():
            continue
        _, level = np.unique(probabilities[:, code], return_inverse=True)
        above, below = np.bincount(level, positive), np.bincount(level, ~positive)
        of_positive = ((below.cumsum() - below / 2) / below.sum())[level] * positive
        of_negative = (1 - (above.cumsum() - above / 2) / above.sum())[level] * ~positive
        count = bootstrap.total(positive)
        first = bootstrap.total(of_positive) / count
        second = bootstrap.total(of_negative) / (bootstrap.rows - count)
        areas.append(np.clip(first + (second - second[0]), 0, 1))
    return _mean_of_defined(np.array(areas).reshape(-1, 1 + RESAMPLES).T)


def _mean_of_defined(values: Floats) -> Floats:
    means: Floats = np.nansum(values, axis=1) / (~np.isnan(values)).sum(1)
    return means


def _summarise(samples: dict[str, Floats]) -> Score:
    """A metric that is undefined on the sample is left out."""
    metrics, intervals = {}, {}
    for name, values in samples.items():
        if np.isfinite(values[0]):
            low, high = np.quantile(values[np.isfinite(values)], [0.025, 0.975])
            metrics[name], intervals[name] = float(values[0]), (float(low), float(high))
    return Score(metrics=metrics, intervals=intervals)
