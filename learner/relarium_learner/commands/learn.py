"""`relarium learn`."""

from typing import Annotated

import typer

from relarium_learner.commands.shared import progress, seconds

LEARN_BUDGET = 60


def learn(
    watch: Annotated[
        bool, typer.Option("--watch", help="Keep running, and take up new datasets.")
    ] = False,
    budget: Annotated[float, typer.Option(min=1, help="Seconds for each job.")] = LEARN_BUDGET,
) -> None:
    """Train and submit for every task and model that lacks a result."""
    from relarium_learner.worker import work

    work(seconds(budget), watch, progress)
