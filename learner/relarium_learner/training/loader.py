"""Turns seeds into plans on the network's device."""

import math
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from relarium_learner.blueprint.network import Network
from relarium_learner.sampling.batch import Batch
from relarium_learner.sampling.feed import Feed
from relarium_learner.sampling.plan import Plan
from relarium_learner.sampling.reach import Reach
from relarium_learner.training.devices import mixed_precision

Positions = NDArray[np.int64]
STEPS_IN_FLIGHT = 2


@dataclass(frozen=True)
class Loader:
    feed: Feed
    reach: Reach
    batch_size: int
    device: torch.device
    random: np.random.Generator

    def batches(self, positions: Positions) -> list[Positions]:
        """Of nearly equal sizes, and at random: seeds of a batch share their neighbours."""
        count = math.ceil(len(positions) / self.batch_size)
        return np.array_split(self.random.permutation(positions), count) if count else []

    def epochs(self, positions: Positions) -> Iterator[Positions]:
        while True:
            yield from self.batches(positions)

    def plans(
        self,
        planner: Callable[[Batch], Plan],
        rows: Positions,
        batches: Iterable[Positions],
        share: float = 1.0,
        dropout: float = 0.0,
    ) -> Iterator[tuple[Tensor, Plan]]:
        """Each batch of positions among `rows`, with its plan."""
        random = torch.Generator(self.feed.device).manual_seed(int(self.random.integers(2**62)))

        def made() -> Iterator[tuple[Tensor, Plan]]:
            for positions in batches:
                seeds = torch.from_numpy(rows[positions]).to(self.feed.device)
                batch = self.feed.sample(seeds, self.reach, random, share)
                if dropout:
                    batch = batch.with_dropout(dropout, random)
                yield (
                    torch.from_numpy(positions).to(self.device),
                    planner(batch.to(self.device)),
                )

        return _aside(made()) if self.device.type == "cuda" else made()

    def outputs(self, network: Network, rows: Positions) -> Tensor:
        """[rows, outputs], of a network in evaluation mode."""
        plans = self.plans(network.plan, rows, self.batches(np.arange(len(rows))))
        positions, outputs = run_plans(network, plans)
        return outputs[positions.argsort()]


def run_plans(network: Network, plans: Iterable[tuple[Tensor, Plan]]) -> tuple[Tensor, Tensor]:
    """The seeds' positions, and their outputs."""
    positions, outputs = [], []
    with torch.no_grad():
        for batch, plan in plans:
            with mixed_precision(batch.device):
                outputs.append(network(plan).float())
            positions.append(batch.clone())
    return torch.cat(positions), torch.cat(outputs)


def _aside(plans: Iterator[tuple[Tensor, Plan]]) -> Iterator[tuple[Tensor, Plan]]:
    """Plans on a CUDA stream of their own.

    The host must wait for a plan's sizes. There it waits for the sampler alone, while the steps
    that it has queued go on. A plan is held until its step is done, or its memory would be reused.
    """
    main, side = torch.cuda.current_stream(), torch.cuda.Stream()  # type: ignore[no-untyped-call]
    side.wait_stream(main)
    held: deque[tuple[object, torch.cuda.Event]] = deque()
    while True:
        if len(held) == STEPS_IN_FLIGHT:
            side.wait_event(held.popleft()[1])
        with torch.cuda.stream(side):
            if (plan := next(plans, None)) is None:
                return
        main.wait_stream(side)
        yield plan
        held.append((plan, main.record_event()))
