"""The settings of training. They are the same for every dataset."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Recipe:
    learning_rate: float = 2e-3
    category_boost: float = 10
    """The categories' vectors, each of which few batches hold, learn this many times as fast."""
    category_dropout: float = 0.2
    weight_decay: float = 0.01
    thinned_share: float = 0.5
    """Training sees this share of a row's neighbours, so it cannot memorise the row by them."""
    most_rows_to_thin: int = 10_000
    """With more training rows than this, thinning loses more signal than it saves."""
    warm_up_steps: int = 20
    average_decay: float = 0.95
    """Validation and prediction use this moving average of the weights."""
    smallest_batch: int = 32
    largest_batch: int = 256
    batches_per_epoch: int = 16
    cells_per_step: int = 40_000
    """Bounds the depth and the fan-out; see `sampling.fan_out`."""
    validation_parts: int = 6
    """Each network is validated on another of these parts, so this also bounds their number."""
    most_validation_rows: int = 2_000
    patience_steps: int = 100
    patience_epochs: int = 3
    least_gain: float = 2e-4
    """A gain renews the patience if it exceeds this share of the constant's loss."""

    def batch_size(self, rows: int) -> int:
        return min(max(rows // self.batches_per_epoch, self.smallest_batch), self.largest_batch)

    def neighbour_share(self, rows: int) -> float:
        return self.thinned_share if rows <= self.most_rows_to_thin else 1.0
