"""Data as a set of partitions. A frame in memory is a set of one, so nothing above needs to know which it has."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Protocol, TypeVar

T = TypeVar("T", covariant=True)
U = TypeVar("U")


def add(left: Any, right: Any) -> Any:
    """The sum of two summaries: numbers, arrays or tuples of them."""
    if isinstance(left, tuple):
        return tuple(map(add, left, right))
    return left + right


class Parts(Protocol[T]):
    """Something of type T for each partition."""

    @property
    def in_memory(self) -> bool: ...

    @property
    def passes_made(self) -> int:
        """How many times partitioned data has been read in full."""
        return 0

    def map(self, function: Callable[[T], U]) -> "Parts[U]":
        """The function's result for each partition, left where the partition is."""

    def zip(self, other: "Parts[U]") -> "Parts[tuple[T, U]]":
        """Each partition paired with its like in another set that was made from the same data."""

    def reduce(self, summarise: Callable[[T], Any], merge: Callable[[Any, Any], Any] = add) -> Any:
        """One pass over the data. A partition with nothing to say gives None."""

    def first(self, summarise: Callable[[T], Any]) -> Any:
        """The first summary that is not None, reading no more partitions than that takes."""

    def assemble(self, function: Callable[[T], Any]) -> Any:
        """One Series or frame from one for each partition, lazy if the data is."""

    def only(self, purpose: str) -> T:
        """The one partition, for work that needs all rows at once. Partitioned data is refused."""


@dataclass(frozen=True)
class InMemory(Parts[T]):
    """A single partition, worked on at once."""

    part: T

    @property
    def in_memory(self) -> bool:
        return True

    def map(self, function: Callable[[T], U]) -> Parts[U]:
        return InMemory(function(self.part))

    def zip(self, other: Parts[U]) -> Parts[tuple[T, U]]:
        return other.map(lambda part: (self.part, part))

    def reduce(self, summarise: Callable[[T], Any], merge: Callable[[Any, Any], Any] = add) -> Any:
        return summarise(self.part)

    def first(self, summarise: Callable[[T], Any]) -> Any:
        return summarise(self.part)

    def assemble(self, function: Callable[[T], Any]) -> Any:
        return function(self.part)

    def only(self, purpose: str) -> T:
        return self.part
