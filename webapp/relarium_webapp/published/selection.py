"""Chooses the published scores that belong beside a task."""

from relarium.records import Dataset, History
from relarium.task import Task
from relarium_webapp.published.records import Publication, Published, Withheld
from relarium_webapp.published.shipped import Study, studies

_HISTORY_WITHHELD = Withheld(
    source="the CTU site",
    reason="this copy has fewer rows than every total published for the database",
)


def published_for(dataset: Dataset, task: Task) -> Published:
    known = [study for study in studies() if _same(study.database, dataset.name)]
    publications, withheld = [], []
    for study in known:
        if not _measured(study, task):
            continue
        if objection := study.counts.objection(dataset):
            withheld.append(Withheld(source=study.source.title, reason=objection))
        else:
            scores = tuple(study.scores[task.split])
            publications.append(Publication(source=study.source, scores=scores))

    history = dataset.history if dataset.history and task.name == "main" else History()
    entered = history.scores
    # These scores come with no counts of their own, so only proof of missing rows withholds them.
    if entered and known and all(study.counts.exceed(dataset) for study in known):
        entered = ()
        withheld.append(_HISTORY_WITHHELD)

    return Published(
        publications=tuple(publications),
        history=entered,
        references=history.references,
        withheld=tuple(withheld),
    )


def _measured(study: Study, task: Task) -> bool:
    same_target = _same(study.target, str(task.target))
    return same_target and study.kind is task.kind and task.split in study.scores


def _same(name: str, other: str) -> bool:
    """A dump that passed through a case-insensitive server has its names in lower case."""
    return name.casefold() == other.casefold()
