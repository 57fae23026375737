"""Shares a pass among the cores.

BLAS would split each block's small product among its own threads, which wait for each other by spinning: beside one
busy process, that makes a fit ten to a hundred times slower. So during a pass BLAS gets one thread, and the threads
that it was allowed each take a stretch of the rows.
"""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from typing import Any, TypeVar

T = TypeVar("T")
U = TypeVar("U")

# Between its numpy calls a thread holds Python's lock, so more than these would only queue for it.
_MOST_THREADS = 4


@cache
def _libraries() -> list[Any]:
    # Finding them takes some milliseconds, which small fits never pay.
    from threadpoolctl import ThreadpoolController

    return list(ThreadpoolController().select(user_api="blas").lib_controllers)


@contextmanager
def borrowed_threads() -> Iterator[int]:
    """Hold BLAS to one thread, and give the count that it had. A second borrower finds one, and changes nothing."""
    lent = [(library, count) for library in _libraries() if (count := library.num_threads) > 1]
    for library, _ in lent:
        library.set_num_threads(1)
    try:
        yield min((count for _, count in lent), default=1)
    finally:
        for library, count in lent:
            library.set_num_threads(count)


def in_threads(function: Callable[[T], U], items: Sequence[T]) -> Iterator[U]:
    """The function's results, in order."""
    with borrowed_threads() as count:
        if min(count, len(items)) < 2:
            yield from map(function, items)
            return
        with ThreadPoolExecutor(min(count, _MOST_THREADS)) as pool:
            yield from pool.map(function, items)
