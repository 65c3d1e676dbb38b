"""Keeps what was worked out from the catalogue, for as long as the catalogue has not changed."""

from collections.abc import Callable, Hashable
from functools import wraps
from threading import Lock
from typing import TYPE_CHECKING, Any, Concatenate, ParamSpec, TypeVar

from cachetools import LRUCache

from relarium.catalogue.tables import LISTINGS

if TYPE_CHECKING:
    from relarium_webapp.site import Site

P = ParamSpec("P")
T = TypeVar("T")

MOST_VALUES = 10_000
_UNMADE = object()


class _Slot:
    """Threads that want the same value wait for one of them to make it."""

    def __init__(self, revision: Hashable) -> None:
        self.revision = revision
        self.lock = Lock()
        self.value: Any = _UNMADE


class Memory:
    """Threads share the values, so nobody may change one."""

    def __init__(self) -> None:
        self._slots: LRUCache[Hashable, _Slot] = LRUCache(MOST_VALUES)
        self._lock = Lock()

    def recall(self, key: Hashable, revision: Hashable, make: Callable[[], T]) -> T:
        """Read `revision` before the call, so that a value is never older than its label."""
        with self._lock:
            slot = self._slots.get(key)
            if slot is None or slot.revision != revision:
                slot = self._slots[key] = _Slot(revision)
        with slot.lock:
            if slot.value is _UNMADE:
                try:
                    slot.value = make()
                except BaseException:
                    # Requests for names that do not exist must not crowd out the real values.
                    with self._lock:
                        self._slots.pop(key, None)
                    raise
        value: T = slot.value
        return value


def remembered(
    function: Callable[Concatenate["Site", P], T],
) -> Callable[Concatenate["Site", P], T]:
    """For a function of datasets and tasks, and not of entries. Its arguments must be hashable."""

    @wraps(function)
    def recall(site: "Site", /, *args: P.args, **kwargs: P.kwargs) -> T:
        key = function, args, tuple(kwargs.items())
        revision = site.revisions.of(LISTINGS)
        return site.memory.recall(key, revision, lambda: function(site, *args, **kwargs))

    return recall
