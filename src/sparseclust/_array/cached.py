"""A cached property without a lock.

Python 3.11's holds one lock for all instances. Threads queue for it, and a child that is forked
while it is held waits for ever.
"""

from collections.abc import Callable
from typing import Any, Generic, TypeVar

T = TypeVar("T")


class cached_property(Generic[T]):
    """Threads that compute it at once all get the first result."""

    def __init__(self, function: Callable[[Any], T]) -> None:
        self._function = function
        self.__doc__ = function.__doc__

    def __get__(self, instance: Any, owner: type | None = None) -> T:
        if instance is None:
            return self  # type: ignore[return-value]
        found: T = vars(instance).setdefault(self._function.__name__, self._function(instance))
        return found
