"""Which target rows are related, so that the labels of some may tell of the others."""

from collections.abc import Iterator, Sequence
from itertools import combinations, islice

import numpy as np

from relarium.frozen import Frozen
from relarium_learner.data.layout import RARE
from relarium_learner.features.computer import Computer
from relarium_learner.features.inventory import Inventory
from relarium_learner.features.spans import NO_ROW
from relarium_learner.features.terms import Op, Sort, Term
from relarium_learner.features.walking import Path, Walk
from relarium_learner.features.wording import ARROW, Wording
from relarium_learner.learner import Influence
from relarium_learner.problem import Rows

MOST_GROUPS, MOST_PAIRS, MOST_ORDERED, MOST_WALKS = 14, 4, 4, 6
MOST_HOPS = 4
STEPS = (2, 8)
MOST_WAYS_TO_SPREAD = 50
"""With more neighbours than this, a second step would reach nearly every row."""
MOST_PATHS_TRIED = 2_000
FEWEST_GROUPS = 5
"""A tree tells fewer apart by itself."""
MOST_RELATED_CELLS = 2_000_000
"""Rows times relations."""


class Trait(Frozen):
    """What rows may have in common: a category, or the row at the end of a path of parents."""

    category: Term | None = None
    path: Path = ()

    def numbers(self, computer: Computer) -> Rows:
        """Equal for rows that have it in common, and 0 for a row without it."""
        if self.category is not None:
            codes = computer.values(self.category, computer.root).astype(np.int64)
            return np.where(codes == RARE, 0, codes)
        scope = computer.root
        for link in self.path:
            scope = computer.follow(scope, link)
        assert scope.rows is not None
        return scope.rows - NO_ROW

    def influence(self, wording: Wording) -> Influence:
        if self.category is not None:
            return wording.influence(self.category)
        path = wording.path(self.path)
        return Influence(path, path, wording.table(self.path), 0)


class Relation(Frozen):
    """Either `traits` or `walks`."""

    traits: tuple[Trait, ...] = ()
    """Rows that have all of these in common form a group."""
    order: Term | None = None
    """A date. With it, only the rows of the group that come next before and after are related."""
    walks: tuple[Path, ...] = ()
    """Paths that lead from the target table back to it."""
    steps: int = 1
    """With more than one, labels spread along the walks again and again."""

    def groups(self, computer: Computer) -> Rows:
        numbers = self.traits[0].numbers(computer)
        for other in (trait.numbers(computer) for trait in self.traits[1:]):
            both = np.unique(numbers * (other.max(initial=0) + 1) + other, return_inverse=True)[1]
            numbers = (both + 1) * ((numbers > 0) & (other > 0))
        return numbers

    def influence(self, wording: Wording) -> Influence:
        if self.walks:
            path = self.walks[0]
            how = f"spread {self.steps} times along" if self.steps > 1 else "of"
            name = f"labels {how} {' and '.join(map(wording.path, self.walks))}"
            return Influence(name, wording.path(path), wording.table(path[:-1] or path), 0)
        shared = [trait.influence(wording) for trait in self.traits]
        name = f"labels of rows with the same {' and '.join(one.feature for one in shared)}"
        if self.order is not None:
            name += f", next by {wording.name(self.order)}"
        return Influence(name, shared[0].path, shared[0].table, 0)


def plan_relations(
    inventory: Inventory, terms: Sequence[tuple[Term, int]], is_temporal: bool
) -> tuple[Relation, ...]:
    """On a temporal task no walk is taken, since it could lead through later rows."""
    past, rows = inventory.past, inventory.rows(inventory.codebook.target)
    plain = [(term, cost) for term, cost in terms if _is_plain(term)]
    traits = [(float(len(path)), Trait(path=path)) for path in _parents(inventory)]
    traits += [(cost + 0.5, Trait(category=t)) for t, cost in plain if t.sort is Sort.CATEGORY]
    groups: list[tuple[int, Relation]] = []
    seen: set[bytes] = set()

    def is_new(relation: Relation) -> bool:
        """Whether it parts the rows in a new way, into groups that are worth having."""
        numbers = relation.groups(past)
        _, firsts, places, sizes = np.unique(numbers, True, True, True)
        shared = ((sizes[places] > 1) & (numbers > 0)).sum()
        partition = firsts[places].tobytes()
        if len(sizes) < FEWEST_GROUPS or shared < rows / 10 or partition in seen:
            return False
        seen.add(partition)
        groups.append((len(sizes), relation))
        return True

    traits.sort(key=lambda pair: pair[0])
    alone = (Relation(traits=(trait,)) for _, trait in traits[: 4 * MOST_GROUPS])
    found = list(islice(filter(is_new, alone), MOST_GROUPS))
    finest = [relation for _, relation in sorted(groups, key=lambda pair: -pair[0])]
    coarse = [relation for size, relation in groups if size * size < 4 * rows][:4]
    pairs = (Relation(traits=a.traits + b.traits) for a, b in combinations(coarse, 2))
    paired = list(islice(filter(is_new, pairs), MOST_PAIRS))
    ordered = [
        relation.model_copy(update={"order": date})
        for date in islice((term for term, _ in plain if term.sort is Sort.DATE), 1)
        for relation in finest[:MOST_ORDERED]
    ]
    walks = [] if is_temporal else _walks(inventory)
    most = max(MOST_RELATED_CELLS // max(rows, 1), 4)
    return tuple([*found[:2], *ordered[:1], *walks, *found[2:], *ordered[1:], *paired][:most])


def _is_plain(term: Term) -> bool:
    """A column of the row or of one of its parents."""
    return _is_plain(term.of[0]) if term.op is Op.LOOKUP else bool(term.table)


def _paths(inventory: Inventory) -> Iterator[Path]:
    """From the target table, the shortest first. A path ends when it is back there."""
    target = inventory.codebook.target
    paths: list[Path] = [(link,) for link in inventory.into[target]]
    for path in islice(paths, MOST_PATHS_TRIED):
        yield path
        if len(path) < MOST_HOPS and (table := inventory.sender(path[-1])) != target:
            paths += [(*path, link) for link in inventory.onward(table, path[-1])]


def _parents(inventory: Inventory) -> Iterator[Path]:
    for path in _paths(inventory):
        if all(inventory.link(link).is_single for link in path):
            yield path


def _walks(inventory: Inventory) -> list[Relation]:
    """Paths that pass the same tables, such as citing and being cited, are also taken together."""
    by_tables: dict[str, list[Path]] = {}
    for path in _paths(inventory):
        tables = [inventory.sender(link) for link in path]
        if tables[-1] == inventory.codebook.target and _is_walk(inventory, path):
            by_tables.setdefault(ARROW.join(tables), []).append(path)
    found = []
    for paths in by_tables.values():
        if paths := [path for path in paths if _leads_elsewhere(inventory, path)]:
            found.append(Relation(walks=tuple(paths)))
            ways = Walk(inventory.past, paths).ways
            if len(found) < MOST_WALKS - 1 and ways.mean() <= MOST_WAYS_TO_SPREAD:
                found += [Relation(walks=tuple(paths), steps=steps) for steps in STEPS]
            found += [Relation(walks=(path,)) for path in paths] * (len(paths) == 2)
        if len(found) >= MOST_WALKS:
            break
    return found


def _is_walk(inventory: Inventory, path: Path) -> bool:
    """Up to a parent and down again the same way is a group."""
    half = len(path) // 2
    return not (
        len(path) % 2 == 0
        and all(inventory.link(link).is_single for link in path[:half])
        and all(inventory.turns_back(path[half - 1 - n], path[half + n]) for n in range(half))
    )


def _leads_elsewhere(inventory: Inventory, path: Path) -> bool:
    """Whether anything but a row's own value comes back to it, as from a molecule's bonds."""
    rows = inventory.rows(inventory.codebook.target)
    is_marked = np.random.default_rng(0).random(rows) < 0.5
    reached = Walk(inventory.past, (path,)).spread(is_marked[:, None].astype(np.float32))
    return bool((reached[~is_marked] > 0).mean() > 0.02) if not is_marked.all() else False
