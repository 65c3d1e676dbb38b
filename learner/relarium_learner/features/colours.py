"""Colour refinement over the rows that a target row owns, such as a molecule's atoms and bonds.

A row starts with a colour for its categories. In each round its colour becomes a hash of its own
and of its neighbours' colours, so a colour stands for one shape of neighbourhood.
"""

import math
from collections.abc import Iterable, Iterator, Sequence
from itertools import combinations

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from relarium_learner.data.codebook import Codebook
from relarium_learner.features.columns import HASHES, counts
from relarium_learner.features.computer import Computer
from relarium_learner.features.inventory import Inventory
from relarium_learner.features.terms import EVERY_CATEGORY, EVERY_PAIR, Op, Term

ROUNDS = (2, 6)
"""A bond is a row too, so it takes two rounds to go from an atom to the next."""
MOST_COLOURINGS = 3
MOST_CODES = 200
MOST_ROWS = 1_000_000
MOST_PAIRED, MOST_PAIRS = 12, 4_000_000

Colours = NDArray[np.uint64]


def plan_colours(inventory: Inventory) -> Iterator[Term]:
    """A term's `code` says which category of each table starts it off, from the smallest."""
    codebook = inventory.codebook
    owned = _owned(codebook)
    if not owned or (rows := sum(map(inventory.rows, owned))) > MOST_ROWS:
        return
    widest = max(len(_categories(codebook, table)) for table in owned)
    inner = [link.child for link in codebook.links if link.to_child and {*link.ends} <= {*owned}]
    if len(inner) > len(set(inner)):  # Some table joins two owned rows.
        starts = [EVERY_CATEGORY, *range(min(widest, MOST_COLOURINGS) * (widest > 1))]
        yield from (Term(Op.COLOURS, code=code, size=size) for code in starts for size in ROUNDS)
    elif widest > 1:
        if widest > 2 and rows * math.comb(min(widest, MOST_PAIRED), 2) <= MOST_PAIRS:
            yield Term(Op.COLOURS, code=EVERY_PAIR)
        yield Term(Op.COLOURS, code=EVERY_CATEGORY)


def count_colours(computer: Computer, term: Term) -> sparse.csr_array:
    """[target rows, hashes]: how often each colour of each round occurs among a row's children."""
    codebook, owned = computer.codebook, _owned(computer.codebook)
    colours = {table: _start(computer, table, n, term.code) for n, table in enumerate(owned)}
    found = sparse.csr_array((len(computer.database.frames[codebook.target]), HASHES), dtype="f4")
    for done in range(term.size + 1):
        refined = dict(colours)
        for number, link in enumerate(codebook.links):
            (sender, receiver), lists = link.ends, computer.lists(number)
            if sender in owned and receiver == codebook.target and not link.to_child:
                rows = np.flatnonzero(lists.senders)
                hashes = (colours[sender][rows] % np.uint64(HASHES)).astype(np.int64)
                owners = np.repeat(lists.senders[rows], hashes.shape[1])
                found += counts(owners, hashes.ravel(), (lists.count, HASHES))[lists.receivers]
            elif sender in owned and receiver in owned and done < term.size:
                # The same for both ends of a bond: which of them comes first is mostly chance.
                sums = np.zeros(lists.count, np.uint64)
                np.add.at(sums, lists.senders, _mix(colours[sender][:, 0] + np.uint64(1)))
                sums[0] = 0
                refined[receiver] = refined[receiver] + sums[lists.receivers, None]
        colours = {table: _mix(values) for table, values in refined.items()}
    return found


def _start(computer: Computer, table: str, number: int, code: int) -> Colours:
    """[rows, colours of a row]. A row has several only for `EVERY_PAIR`."""
    names = _categories(computer.codebook, table)
    choices: Iterable[Sequence[str]] = [names if code < 0 else names[: code + 1][-1:]]
    if code == EVERY_PAIR and len(names) > 1:
        choices = combinations(names[:MOST_PAIRED], 2)
    found = []
    for choice, chosen in enumerate(choices):
        seed = np.full(len(computer.database.frames[table]), (number + 1) << 32 | choice, np.uint64)
        found.append(_mix(seed))
        for name in chosen:
            codes = computer.values(
                Term(Op.CATEGORY, table=table, column=name), computer.whole(table)
            )
            found[-1] = _mix(found[-1] + codes.astype(np.uint64))
    return np.column_stack(found)


def _owned(codebook: Codebook) -> list[str]:
    """The tables that descend from the target's, which is not among them."""
    tables = [codebook.target]
    for table in tables:
        for link in codebook.links:
            if not link.to_child and link.key.parent == table and link.child not in tables:
                tables.append(link.child)
    return tables[1:]


def _categories(codebook: Codebook, table: str) -> list[str]:
    known = next(code.categories for code in codebook.tables if code.name == table)
    return sorted((n for n in known if known[n].size <= MOST_CODES), key=lambda n: known[n].size)


def _mix(values: Colours) -> Colours:
    """The finaliser of SplitMix64."""
    values = (values ^ values >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    values = (values ^ values >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    return values ^ values >> np.uint64(31)
