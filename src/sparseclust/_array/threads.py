"""Threads over pieces of work, with BLAS on one thread in each.

Results come back in the order of the pieces, so they do not depend on the number of threads.
"""

import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar, copy_context
from functools import cache
from typing import NamedTuple, TypeVar

from threadpoolctl import ThreadpoolController

Piece = TypeVar("Piece")
Result = TypeVar("Result")

_MOST_THREADS = 16  # more would only queue for the interpreter's lock


class _Team(NamedTuple):
    pool: ThreadPoolExecutor | None
    size: int


_ALONE = _Team(None, 1)
_taking_threads = threading.Lock()
_team: ContextVar[_Team | None] = ContextVar("team", default=None)


@cache
def _libraries() -> ThreadpoolController:
    return ThreadpoolController()


@contextmanager
def own_threads() -> Iterator[None]:
    """Take the threads over from BLAS. They end with the call, so none is lost in a fork.

    The limit on BLAS is global to the process, and only the thread that set it can lift it. A call
    that overlaps another finds no threads to take, so it sets no limit and works alone.
    """
    if _team.get() is not None:
        yield
        return
    with ExitStack() as stack:
        with _taking_threads:
            counts = (library.num_threads for library in _libraries().lib_controllers)
            size = min(min(filter(None, counts), default=1), _MOST_THREADS)
            if size > 1:
                stack.enter_context(_libraries().limit(limits=1, user_api="blas"))
        pool = stack.enter_context(ThreadPoolExecutor(size, "sparseclust"))
        with _working_as(_Team(pool, size)):
            yield


def is_worth_threads(n_pieces: int) -> bool:
    """To start threads costs about as much as one piece of work."""
    return n_pieces >= (4 if _team.get() is None else 2)


def alone(function: Callable[[Piece], Result], piece: Piece) -> Result:
    """Call a function that must start no thread, since it already runs on one of many."""
    with _working_as(_ALONE):
        return function(piece)


def each(function: Callable[[Piece], Result], pieces: Iterable[Piece]) -> list[Result]:
    """Return a function's result for each piece."""
    pieces = list(pieces)
    if not is_worth_threads(len(pieces)):
        return [function(piece) for piece in pieces]
    with own_threads():
        return list(in_order(function, pieces))


def in_order(function: Callable[[Piece], Result], pieces: Iterable[Piece]) -> Iterator[Result]:
    """Like `each`, within `own_threads`, but only a few pieces ahead of the reader."""
    pool, size = _team.get() or _ALONE
    if pool is None or size == 1:
        yield from map(function, pieces)
        return
    pending: deque[Future[Result]] = deque()
    try:
        for piece in pieces:
            # The context carries NumPy's handling of floating-point errors.
            pending.append(pool.submit(copy_context().run, alone, function, piece))
            if len(pending) >= 2 * size:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        for future in pending:
            future.cancel()


@contextmanager
def _working_as(team: _Team) -> Iterator[None]:
    token = _team.set(team)
    try:
        yield
    finally:
        _team.reset(token)
