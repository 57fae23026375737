"""Decides who uses the cores.

BLAS would split each small product among its own threads, which wait for each other by spinning. numpy's then compete
with scipy's, and beside one busy process a fit is ten to a hundred times slower. So a fit or a pass borrows BLAS's
threads. It gives each a share of the rows, and returns them for the products that are large enough to gain.
"""

import functools
import threading
from collections.abc import Callable, Sequence, Sized
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar, cast

T = TypeVar("T")
U = TypeVar("U")
F = TypeVar("F", bound=Callable[..., object])

# Between its numpy calls a thread holds Python's lock, so more than these would only queue for it.
_MOST_THREADS = 4
_LARGE_MATRIX = 1000


class _Loan(threading.local):
    """Each library that this thread has borrowed from, with its count of threads. None if it has not borrowed."""

    lent: Sequence[tuple[Any, int]] | None = None

    def begin(self) -> None:
        # A thread that comes to borrow during another's loan finds none spare, and changes nothing.
        self.lent = [(library, count) for library in _libraries() if (count := library.num_threads or 1) > 1]
        self.hold()

    def hold(self) -> None:
        for library, _ in self.lent or ():
            library.set_num_threads(1)

    def give_back(self) -> None:
        for library, count in self.lent or ():
            # Any other count was set by someone else, who will restore it.
            if library.num_threads == 1:
                library.set_num_threads(count)

    def end(self) -> None:
        """Safe to repeat, from whatever point an earlier call reached."""
        self.give_back()
        for library, _ in self.lent or ():
            # Of OpenBLAS, threadpoolctl lets only the first thread that sets the count change it, until this call.
            if hasattr(library, "clear_controlling_thread"):
                library.clear_controlling_thread()
        self.lent = None


_loan = _Loan()


@functools.cache
def _libraries() -> list[Any]:
    # Finding them takes some milliseconds, so it waits for the first fit.
    from threadpoolctl import ThreadpoolController

    return list(ThreadpoolController().select(user_api="blas").lib_controllers)


def with_borrowed_threads(work: Callable[[], T]) -> T:
    """Do some work with BLAS limited to one thread.

    This is no context manager, since a Ctrl-C at the start of an `__exit__` would skip it.
    """
    if _loan.lent is not None:
        return work()
    try:
        try:
            _loan.begin()
            return work()
        finally:
            _loan.end()
    except BaseException:
        # A Ctrl-C may have interrupted the first attempt.
        _loan.end()
        raise


def threaded_if_large(function: F) -> F:
    """Let BLAS have its threads in a function whose first argument is a large matrix."""

    @functools.wraps(function)
    def call(matrix: Sized, *others: object) -> object:
        if len(matrix) < _LARGE_MATRIX:
            return function(matrix, *others)
        _loan.give_back()
        try:
            return function(matrix, *others)
        finally:
            _loan.hold()

    return cast(F, call)


def in_threads(function: Callable[[T], U], merge: Callable[[U, U], U], items: Sequence[T]) -> U:
    """The function's results, merged in order."""

    def work() -> U:
        spare = min((count for _, count in _loan.lent or ()), default=1)
        count = min(_MOST_THREADS, len(items), spare)
        if count < 2:
            return functools.reduce(merge, map(function, items))
        with ThreadPoolExecutor(count) as pool:
            return functools.reduce(merge, pool.map(function, items))

    return with_borrowed_threads(work)
