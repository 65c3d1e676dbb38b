"""Searches every tested fold, and gives a learner that uses each fold's best settings."""

import importlib.util
import sys
import time
from contextlib import ExitStack, redirect_stdout
from dataclasses import dataclass, replace
from importlib.metadata import version
from pathlib import Path

from relarium.errors import RelariumError
from relarium_learner.blueprint.size import Size
from relarium_learner.data.cache import cached_graph
from relarium_learner.evaluation import Report
from relarium_learner.learner import Allowance, Forecast
from relarium_learner.models import find_blueprint
from relarium_learner.problem import Problem, Split
from relarium_learner.training.recipe import Recipe
from relarium_learner.tuning.agenda import Agenda
from relarium_learner.tuning.cluster import connected
from relarium_learner.tuning.journal import Journal, fingerprint, open_journal
from relarium_learner.tuning.outcome import Outcome, State, best
from relarium_learner.tuning.request import Search
from relarium_learner.tuning.sharing import SharedGraph
from relarium_learner.tuning.space import MOST_LAYERS, Space
from relarium_learner.tuning.tracking import Tracker
from relarium_learner.tuning.trial import chosen_learner

SEARCH_SHARE = 0.75
"""Of the time. The rest trains each fold's best settings."""


@dataclass(frozen=True)
class TunedLearner:
    search: Search
    shared: SharedGraph
    journals: dict[int, Journal]

    def forecast(self, split: Split, allowance: Allowance) -> Forecast:
        """A fold that had no time for a trial gets the usual settings."""
        journal, search = self.journals[split.fold], self.search
        winner = best(finished := journal.finished())
        choice = winner.choice if winner else journal.space.usual()
        learner = chosen_learner(search.model, self.shared, split, choice, search.seed)
        forecast = learner.forecast(split, allowance)
        facts = {
            "trials": len(finished),
            "pruned": sum(outcome.state is State.PRUNED for outcome in finished),
            "best_trial": winner and winner.number,
        }
        return replace(forecast, facts=facts | choice.settings() | forecast.facts)


def tune_learner(
    problem: Problem, search: Search, allowance: Allowance, tracker: Tracker, report: Report
) -> TunedLearner:
    """Leaves time in the allowance for the learner's forecasts."""
    blueprint, task = find_blueprint(search.model, Size()), problem.task
    has_layers = blueprint.combination is not None
    shared = SharedGraph.of(
        *cached_graph(problem.read_database(), blueprint.meanings, MOST_LAYERS * has_layers)
    )
    splits = {fold: problem.split(fold) for fold in task.tested_folds}
    common = _fingerprint(search, shared)
    with ExitStack() as stack:
        journals = {}
        for fold, split in splits.items():
            name = fingerprint((common, fold), split.training_rows, split.training_labels)
            space = Space(len(split.training_rows), has_layers)
            folder = search.folder / "searches" / name
            journals[fold] = stack.enter_context(open_journal(folder, space, search.trials))
            tracker.catch_up(journals[fold])
        total = search.trials * len(journals)
        if resumed := sum(len(journal.outcomes) for journal in journals.values()):
            report(f"Resuming: {resumed} of {total} trials are finished.")
        agenda = Agenda(
            search.model,
            search.seed,
            search.trials,
            journals,
            replace(allowance, deadline=time.monotonic() + SEARCH_SHARE * allowance.seconds_left),
            # Settings that won in a longer time might not be trained to the end.
            longest_trial=allowance.seconds_left * (1 - SEARCH_SHARE) / len(journals),
        )

        def tell(outcome: Outcome) -> None:
            if outcome.state is not State.LATE:
                done = sum(len(journal.outcomes) for journal in journals.values())
                report(f"[{done}/{total}] {_describe(outcome)}")
                tracker.log(journals[outcome.fold], outcome)

        if agenda.waiting():
            # Ray prints its own warnings on standard output, which is for the result.
            with redirect_stdout(sys.stderr), connected(search.cluster, search.folder):
                from relarium_learner.tuning.tuner import division, run_agenda

                shares = division(search.cluster, agenda)
                if agenda.waiting() and not shares.workers:
                    raise RelariumError("The Ray cluster has no CPUs. Add a node that has some.")
                gpu = f", each with {shares.gpu:g} of a GPU" if shares.gpu else ""
                report(f"Running {total - resumed} trials, {shares.workers} at a time{gpu}.")
                run_agenda(agenda, shares, shared, splits, tell)
    _check_failures(journals)
    if (done := sum(len(journal.finished()) for journal in journals.values())) < total:
        report(
            f"{done} of {total} trials finished. Run the same command again for the rest, "
            "or raise --budget."
        )
    return TunedLearner(search, shared, journals)


def _fingerprint(search: Search, shared: SharedGraph) -> str:
    """Of all that decides a trial, but its fold's labels. The number of trials does not.

    The budget does: trials that had different times cannot be compared.
    """
    own = importlib.util.find_spec(search.model.partition(":")[0]) if ":" in search.model else None
    code = Path(own.origin).read_bytes() if own and own.origin else b""
    asked = (search.model, search.seed, search.steps, float(search.budget))
    facts = (version("relarium"), Recipe(), Size(), code, asked, shared.codebook.model_dump_json())
    return fingerprint(facts, *shared.arrays)


def _check_failures(journals: dict[int, Journal]) -> None:
    for fold, journal in journals.items():
        failed = [outcome for outcome in journal.outcomes.values() if outcome.error]
        if failed and not journal.finished():
            raise RelariumError(f"No trial of fold {fold} finished. {failed[0].error}")


def _describe(outcome: Outcome) -> str:
    settings = ", ".join(
        f"{name.replace('_', ' ')} {value}" for name, value in outcome.choice.settings().items()
    )
    if outcome.is_finished:
        result = f"{outcome.state}, loss {outcome.loss:.4f} in {outcome.steps} steps"
    else:
        result = f"failed. {' '.join(outcome.error.split())}"
    return f"Fold {outcome.fold}, trial {outcome.number}: {result} ({settings})"
