"""Compares the words of a query with names and prose, whatever their case and accents."""

import re
import unicodedata
from functools import lru_cache

# Unicode does not take these apart into a letter and a mark.
_STRUCK = str.maketrans("łøđħı", "lodhi")
_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])|(?<=[A-Za-z])(?=\d)")
_PUNCTUATION = re.compile(r"[\W_]+")

WHOLE, START, INSIDE = 4, 2, 1


def fold(text: str) -> str:
    return _unmarked(text).casefold().translate(_STRUCK)


def words(query: str) -> list[str]:
    """`customer_id` and `CustomerID` are one word, and `orders.amount` is two."""
    chunks = re.split(r"\s+|(?<=\w)\.(?=\w)", fold(query))
    glued = [word for chunk in chunks if (word := _PUNCTUATION.sub("", chunk))]
    return list(dict.fromkeys(glued or filter(None, chunks)))


@lru_cache(maxsize=50_000)
def spelling(text: str) -> str:
    """Each way to read `text` as words, with a space on either side of each word."""
    parted = _PUNCTUATION.split(fold(_HUMP.sub(" ", _unmarked(text))))
    chunks = fold(text).split()
    glued = [_PUNCTUATION.sub("", chunk) for chunk in chunks]
    run_together = ["".join(glued)] if len(glued) <= 3 else []
    return f" {' '.join(dict.fromkeys([*parted, *chunks, *glued, *run_together]))} "


def fit(word: str, spelt: str) -> int:
    """How well a word of a query fits a `spelling`. Zero is not at all."""
    if word not in spelt:
        return 0
    return WHOLE if f" {word} " in spelt else START if f" {word}" in spelt else INSIDE


def _unmarked(text: str) -> str:
    if text.isascii():
        return text
    return "".join(c for c in unicodedata.normalize("NFKD", text) if not unicodedata.combining(c))
