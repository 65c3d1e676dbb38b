"""The second part: the time from tables in memory to the features of every target row."""

import statistics
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.accuracy.export import export
from benchmarks.accuracy.isolation import PeerError, run_peer, write_splits
from benchmarks.accuracy.markdown import print_markdown
from benchmarks.accuracy.plan import FASTPROP, FEATURETOOLS
from benchmarks.accuracy.timing import Timing, fastest
from relarium.errors import RelariumError
from relarium_learner.problem import Database, Split

GENERATED, GENERATED_ROWS = "million_rows", 1_000_000
PEER_SECONDS = 600
HEADER = (
    *("Case", "Rows", "Peer", "Its features", "Its seconds"),
    *("Our features", "Our seconds", "Times as fast"),
)


@dataclass(frozen=True)
class Race:
    case: str
    rows: int
    peer: str
    theirs: Timing
    ours: Timing

    @property
    def ratio(self) -> float:
        return self.theirs.seconds / self.ours.seconds

    def cells(self) -> list[str]:
        sides = [c for t in (self.theirs, self.ours) for c in (f"{t.features}", f"{t.seconds:.3f}")]
        return [self.case, f"{self.rows:,}", self.peer, *sides, f"{self.ratio:.1f}"]


def time_peer(peer: str, database: Database, split: Split) -> Timing:
    """getML selects its features on the labels of `split`."""
    with TemporaryDirectory() as name:
        export(database, folder := Path(name), is_classification=bool(split.classes))
        write_splits([split], folder)
        found = run_peer("clock", peer, folder, PEER_SECONDS)
    return Timing(float(found["seconds"]), int(found["features"]))


def races(case: str, database: Database, split: Split) -> Iterator[Race]:
    """We are asked for as many features as each peer built."""
    from relarium_learner.features.frame import feature_frame

    rows = sum(map(len, database.frames.values()))
    for peer in (FASTPROP, FEATURETOOLS):
        try:
            theirs = time_peer(peer, database, split)
        except PeerError as error:
            raise RelariumError(f"{peer} on {case} {error}. Choose another dataset.") from None
        build = partial(feature_frame, database, theirs.features)
        build()  # It compiles the kernels.
        yield Race(case, rows, peer, theirs, fastest(build))


def print_races(found: Sequence[Race]) -> None:
    print_markdown(HEADER, (race.cells() for race in found))


def figures_and_ratios(found: Sequence[Race]) -> tuple[dict[str, float], dict[str, float]]:
    """The small tasks give a geometric mean, and their worst."""
    figures: dict[str, float] = {}
    for race in found:
        for side, timing in (("", race.theirs), ("ours_", race.ours)):
            figures[f"{race.case}_{race.peer}_{side}seconds"] = timing.seconds
            figures[f"{race.case}_{race.peer}_{side}features"] = timing.features
    ratios = {f"{r.peer}_{GENERATED}": r.ratio for r in found if r.case == GENERATED}
    for peer in (FASTPROP, FEATURETOOLS):
        if small := [r.ratio for r in found if r.peer == peer and r.case != GENERATED]:
            ratios[f"{peer}_small"] = statistics.geometric_mean(small)
            ratios[f"{peer}_small_worst"] = min(small)
    return figures, ratios
