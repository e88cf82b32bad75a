"""Threads over pieces of work, with BLAS on one thread in each.

Results come back in the order of the pieces, so they do not depend on the number of threads.
"""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar, copy_context
from functools import cache
from typing import Any, NamedTuple, TypeVar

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
_limits: dict[int, Any] = {}  # on BLAS, by the thread that holds each


@cache
def _libraries() -> ThreadpoolController:
    return ThreadpoolController()


def _one_blas_thread() -> Any:
    return _libraries().limit(limits=1, user_api="blas")


def _after_fork() -> None:
    """The parent's other threads are gone, so they will never lift what they held."""
    global _taking_threads
    _taking_threads = threading.Lock()
    for ident in _limits.keys() - {threading.get_ident()}:
        _limits.pop(ident).restore_original_limits()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)


@contextmanager
def own_threads() -> Iterator[None]:
    """Take the threads over from BLAS. They end with the call, so none is lost in a fork.

    Where the limit on BLAS is global to the process, a call that overlaps another finds no threads
    to take, so it sets no limit and works alone.
    """
    if _team.get() is not None:
        yield
        return
    with ExitStack() as stack:
        with _taking_threads:
            counts = (library.num_threads for library in _libraries().lib_controllers)
            size = min(min(filter(None, counts), default=1), _MOST_THREADS)
            if size > 1:
                _limits[threading.get_ident()] = limit = _one_blas_thread()
                stack.callback(_limits.pop, threading.get_ident())
                stack.enter_context(limit)
        # Under MKL and OpenMP a limit is the calling thread's alone, so each worker sets its own.
        pool = stack.enter_context(ThreadPoolExecutor(size, "sparseclust", _one_blas_thread))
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
