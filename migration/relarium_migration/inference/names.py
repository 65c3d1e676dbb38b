"""What the conventions of naming say about a column, and about what it refers to."""

import re
from dataclasses import dataclass
from enum import IntEnum
from functools import lru_cache


def _vocabulary(text: str) -> frozenset[str]:
    return frozenset(text.split())


_IDS = _vocabulary("id key pk fk sk uid uuid guid identifier")
_MARKERS = _IDS | _vocabulary("code cd no nr num number nbr ref")
_GLUED_MARKER = re.compile(r"(.{2,}?)([gu]uid|id|key|code|number)|(.{3,})(no|num|nr|ref)")
_NO_MARKER = _vocabulary(
    "paid unpaid prepaid valid invalid grid acid fluid liquid solid hybrid lipid humid rapid void"
    " covid android monkey turkey hockey jockey whiskey casino piano volcano"
)
_TABLE_NOISE = _vocabulary("tbl tb table dim fact lookup lkp ref")
_LABELS = _vocabulary("name title label description type value")
_MEASURES = _vocabulary(
    "count cnt qty quantity amount amt total sum avg mean min max price cost fee salary age size"
    " weight height length width score rating point percent pct rate duration population balance"
    " revenue value"
)
_COUNTERS = _vocabulary("n no nr num number total")
_SELF = _vocabulary(
    "parent manager mgr boss supervisor report superior mentor father mother spouse previous prev"
    " next predecessor successor reply"
)
_FILLERS = _vocabulary("to of by in")
_AGENTS = _vocabulary("by manager mgr owner author head supervisor creator sender recipient")
_PEOPLE = _vocabulary("user person employee staff member")
_ORDINALS = _vocabulary(
    "line seq sequence position pos index idx step version revision round year season quarter"
    " month week day period"
)
_PLURALS = (
    (r"people$", "person"),
    (r"children$", "child"),
    (r"(?<=..)(ies|ie)$", "y"),
    (r"(ss|x|ch|sh|[^o]us)es$", r"\1"),
    (r"(?<=.[^su])s$", ""),
)


class Likeness(IntEnum):
    """How plainly a column's name points at a key, in hundredths of a full proof."""

    NONE = 0
    HINT = 30
    PART = 60
    ROLE = 75
    SAME = 90


@dataclass(frozen=True)
class Name:
    spelling: str
    """All its letters, in lower case."""
    words: tuple[str, ...]
    """In lower case and the singular, without digits or the prefix of its table's columns."""
    stem: tuple[str, ...]
    """The words that say of what it is a key: `ship_to_address_id` without `id`."""
    is_marked: bool
    """It is spelled as keys are."""
    is_id: bool
    """Unlike `code` or `number`, its marker can mean nothing else."""
    is_measure: bool
    is_plural: bool

    @property
    def is_generic(self) -> bool:
        """Any table might have a column of this name."""
        return _LABELS.issuperset(self.stem)

    @property
    def is_ordinal(self) -> bool:
        return not _ORDINALS.isdisjoint(self.words)

    def suggests_own(self, table: tuple[str, ...]) -> bool:
        """As `reports_to` does, and `parent_category_id` in `categories`."""
        rest = set(self.stem) - _SELF - _FILLERS
        own = all(any(word == w or _abbreviates(word, w) for w in table) for word in rest)
        return own and not _SELF.isdisjoint(self.stem)


def _split(text: str) -> list[str]:
    text = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=ID)(?=[a-z]{2})", " ", text)
    text = re.sub(r"(?<=[A-Z])(?=[A-Z][a-z]{2})", " ", text)
    return re.findall(r"[^\W\d_]+", text.lower())


def _singular(word: str) -> str:
    """One spelling for both numbers, which need not be English: `movie` and `movies` are `movy`."""
    for pattern, replacement in _PLURALS:
        if re.search(pattern, word):
            return re.sub(pattern, replacement, word)
    return word


def _unglued(word: str) -> list[str]:
    glued = None if word in _NO_MARKER | _MARKERS else _GLUED_MARKER.fullmatch(word)
    return [part for part in glued.groups() if part] if glued else [word]


def _name(parts: list[str], prefix: int) -> Name:
    spelling, parts = "".join(parts), parts[prefix:]
    words = tuple(_singular(word) for part in parts for word in _unglued(part))
    stem = tuple(word for word in words if word not in _MARKERS)
    is_id = not _IDS.isdisjoint(words)
    # `number_of_rooms` and `num_rooms` count, where `room_number` identifies.
    is_plural = any(part.endswith("s") and not _singular(part).endswith("s") for part in parts[-1:])
    counts = len(words) > 1 and words[0] in _COUNTERS and (is_plural or words[1] == "of")
    is_flag = len(words) > 1 and parts[0] in ("is", "has")
    is_measure = not is_id and (counts or is_flag or not _MEASURES.isdisjoint(words[-1:]))
    is_marked = stem != words and not is_measure
    return Name(spelling, words, stem, is_marked, is_id, is_measure, is_plural)


def column_names(columns: list[str]) -> list[Name]:
    """Drops a short prefix that all the columns share, as in `l_orderkey` and `l_quantity`."""
    split = [_split(column) for column in columns]
    heads = {parts[0] if len(parts) > 1 else "" for parts in split}
    prefixed = len(columns) > 2 and len(heads) == 1 and 0 < len(min(heads)) <= 2
    return [_name(parts, int(prefixed and parts[0] not in _IDS)) for parts in split]


def table_words(table: str) -> tuple[str, ...]:
    words = tuple(map(_singular, _split(table)))
    return tuple(word for word in words if word not in _TABLE_NOISE) or words


def _abbreviates(short: str, long: str) -> bool:
    """As `cust` does `customer`, and `dept` does `department`."""
    letters = iter(long)
    if len(short) < 3 or short[0] != long[0]:
        return False
    return long.startswith(short) or (len(short) <= 4 and all(c in letters for c in short))


def mentions(words: tuple[str, ...], thing: tuple[str, ...]) -> bool:
    return bool(thing) and any(words[i : i + len(thing)] == thing for i in range(len(words)))


@lru_cache(maxsize=1 << 16)
def resemblance(stem: tuple[str, ...], thing: tuple[str, ...]) -> Likeness:
    """How plainly a column's stem names a table, or the stem of its key."""
    if not stem or not thing:
        return Likeness.NONE
    ours, theirs = "".join(stem), "".join(thing)
    if ours == theirs:
        return Likeness.SAME
    if stem[-len(thing) :] == thing or (len(theirs) > 3 and ours.endswith(theirs)):
        return Likeness.ROLE
    shortened = len(stem) == len(thing) and all(map(_abbreviates, stem, thing))
    initials = ours == "".join(word[0] for word in thing)
    if shortened or initials or mentions(thing, stem):
        return Likeness.PART
    if any(_abbreviates(a, b) or _abbreviates(b, a) for a in stem for b in thing):
        return Likeness.HINT
    return Likeness.NONE


def likeness_to_table(name: Name, table: tuple[str, ...]) -> Likeness:
    # A role may follow the marker (`team_id_winner`), and a label may stand for it (`team_name`).
    ends = (i for i, word in enumerate(name.words) if word in _MARKERS or word == "name")
    head = name.words[: next(ends, 0)]
    is_agent = not _AGENTS.isdisjoint(name.stem[-1:]) and not _PEOPLE.isdisjoint(table[-1:])
    return max(
        resemblance(name.stem, table),
        min(resemblance(head, table), Likeness.ROLE),
        Likeness.PART if is_agent else Likeness.NONE,
    )


def likeness_to_key(name: Name, key: Name) -> Likeness:
    if key.is_marked and name.spelling == key.spelling and key.spelling not in _MARKERS:
        return Likeness.SAME
    if key.is_generic:
        return Likeness.NONE
    likeness = likeness_to_table(name, key.stem)
    return likeness if key.is_marked or likeness == Likeness.SAME else min(likeness, Likeness.HINT)
