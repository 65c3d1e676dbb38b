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
    memory: Annotated[
        str | None,
        typer.Option(
            metavar="SIZE",
            help="Memory for each job, such as 4GB. By default half of the machine's, "
            "and at most nine tenths of a container's.",
        ),
    ] = None,
    model: Annotated[
        list[str] | None, typer.Option(help="Train only this model. It may be given again.")
    ] = None,
    retry: Annotated[
        bool, typer.Option("--retry", help="First open this token's failed jobs again.")
    ] = False,
) -> None:
    """Train and submit for every task and model that lacks a result."""
    from relarium_learner.jobs.memory import memory_limit
    from relarium_learner.jobs.process import Budget
    from relarium_learner.jobs.repertoire import repertoire
    from relarium_learner.worker import work

    limits = Budget(seconds(budget), memory_limit(memory))
    work(repertoire(model or (), progress), limits, progress, watch=watch, retry=retry)
