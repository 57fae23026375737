"""Data as a set of partitions. A frame in memory is a set of one, so nothing above needs to know which it has."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar, Protocol, TypeVar

T = TypeVar("T", covariant=True)
U = TypeVar("U")


def add(left: Any, right: Any) -> Any:
    """The sum of two summaries: numbers, arrays or tuples of them."""
    if isinstance(left, tuple):
        return tuple(map(add, left, right))
    return left + right


class Parts(Protocol[T]):
    """Something of type T for each partition."""

    in_memory: ClassVar[bool]

    @property
    def passes_made(self) -> int:
        """How many times partitioned data has been read in full."""
        return 0

    def map(self, function: Callable[[T], U]) -> "Parts[U]":
        """The function's result for each partition, left where the partition is."""

    def zip(self, other: "Parts[U]") -> "Parts[tuple[T, U]]":
        """Each partition paired with the same partition of another set that was made from the same data."""

    def reduce(self, summarise: Callable[[T], object], merge: Callable[..., object] = add) -> Any:
        """One pass over the data. A partition that has no summary gives None."""

    def first(self, summarise: Callable[[T], object]) -> Any:
        """The first summary that is not None, reading no more partitions than that takes."""

    def assemble(self, function: Callable[[T], U]) -> U:
        """One Series or frame from one for each partition, lazy if the data is."""

    def only(self, purpose: str) -> T:
        """The one partition, for work that needs all rows at once. Partitioned data is refused."""


@dataclass(frozen=True)
class InMemory(Parts[T]):
    """A single partition, worked on at once."""

    part: T
    in_memory = True

    def map(self, function: Callable[[T], U]) -> Parts[U]:
        return InMemory(function(self.part))

    def zip(self, other: Parts[U]) -> Parts[tuple[T, U]]:
        return other.map(lambda part: (self.part, part))

    def reduce(self, summarise: Callable[[T], U], merge: Callable[..., object] = add) -> U:
        return summarise(self.part)

    def first(self, summarise: Callable[[T], U]) -> U:
        return summarise(self.part)

    def assemble(self, function: Callable[[T], U]) -> U:
        return function(self.part)

    def only(self, purpose: str) -> T:
        return self.part
