"""The criterion of the protocol's second leak test."""

import numpy as np
import polars as pl

ONE_SIDED_99 = 2.326


def losses(csv, labels):
    """Whether each class is wrong, or each squared error. `labels` has the keys and `y`."""
    keys = labels.drop("y").columns
    lines = pl.read_csv(csv, schema_overrides=labels.drop("y").schema).join(labels, on=keys)
    assert len(lines) == len(labels)
    lines = lines.sort(keys)
    if labels["y"].dtype == pl.String:
        return (lines["prediction"] != lines["y"]).cast(pl.Float64).to_numpy()
    return ((lines["prediction"] - lines["y"]) ** 2).to_numpy()


def beats(csv, constant_csv, labels):
    """Whether a model's loss is below the constant's beyond chance, by a paired test."""
    gains = losses(constant_csv, labels) - losses(csv, labels)
    return gains.mean() > ONE_SIDED_99 * gains.std(ddof=1) / np.sqrt(len(gains))
