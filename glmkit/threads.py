"""Decides who uses the cores.

BLAS would split each small product among its own threads, which wait for each other by spinning. numpy's then fight
scipy's, and beside one busy process a fit is ten to a hundred times slower. So a fit or a pass borrows BLAS's threads.
It uses them to take a stretch of the rows each, and hands them back for the products that are large enough to gain.
"""

import functools
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, nullcontext
from typing import Any, TypeVar, cast

T = TypeVar("T")
U = TypeVar("U")
F = TypeVar("F", bound=Callable[..., Any])

# Between its numpy calls a thread holds Python's lock, so more than these would only queue for it.
_MOST_THREADS = 4
_LARGE_MATRIX = 1000


class _Loan(threading.local):
    """Each library that this thread has borrowed from, with its count of threads."""

    lent: Sequence[tuple[Any, int]] = ()

    def __enter__(self) -> None:
        self.lent = [(library, count) for library in _libraries() if (count := library.num_threads) > 1]
        self.set_threads(given_back=False)

    def __exit__(self, *_: object) -> None:
        self.set_threads(given_back=True)
        self.lent = ()

    def set_threads(self, given_back: bool) -> None:
        for library, count in self.lent:
            library.set_num_threads(count if given_back else 1)


_loan = _Loan()


@functools.cache
def _libraries() -> list[Any]:
    # Finding them takes some milliseconds, which the first fit pays and the import does not.
    from threadpoolctl import ThreadpoolController

    return list(ThreadpoolController().select(user_api="blas").lib_controllers)


def borrowed_threads() -> AbstractContextManager[None]:
    """Hold BLAS to one thread. Another thread that comes to borrow meanwhile finds none spare, and changes nothing."""
    return nullcontext() if _loan.lent else _loan


def threaded_if_large(function: F) -> F:
    """Let BLAS have its threads in a function whose first argument is a large matrix."""

    @functools.wraps(function)
    def call(matrix: Any, *others: Any) -> Any:
        if len(matrix) < _LARGE_MATRIX:
            return function(matrix, *others)
        _loan.set_threads(given_back=True)
        try:
            return function(matrix, *others)
        finally:
            _loan.set_threads(given_back=False)

    return cast(F, call)


def in_threads(function: Callable[[T], U], items: Sequence[T]) -> Iterator[U]:
    """The function's results, in order."""
    with borrowed_threads():
        count = min([_MOST_THREADS, len(items), *(count for _, count in _loan.lent)])
        if count < 2 or not _loan.lent:
            yield from map(function, items)
            return
        with ThreadPoolExecutor(count) as pool:
            yield from pool.map(function, items)
