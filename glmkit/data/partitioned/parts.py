"""Partitions that stay with their workers. Nothing is kept between passes, so a lost worker loses nothing."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

import pandas as pd

from glmkit.data.partitioned.passes import Passes
from glmkit.data.parts import Parts, add
from glmkit.errors import DataError

T = TypeVar("T", covariant=True)
U = TypeVar("U")


@dataclass(frozen=True)
class Partitioned(Parts[T]):
    """What `make` gives for each partition of a frame, made again in each pass."""

    passes: Passes
    make: Callable[[pd.DataFrame], T]
    in_memory = False

    @property
    def passes_made(self) -> int:
        return self.passes.count

    def _then(self, function: Callable[[T], U]) -> Callable[[pd.DataFrame], U]:
        make = self.make
        return lambda frame: function(make(frame))

    def map(self, function: Callable[[T], U]) -> Parts[U]:
        return Partitioned(self.passes, self._then(function))

    def zip(self, other: Parts[U]) -> Parts[tuple[T, U]]:
        assert isinstance(other, Partitioned)
        ours, theirs = self.make, other.make
        return Partitioned(self.passes, lambda frame: (ours(frame), theirs(frame)))

    def reduce(self, summarise: Callable[[T], object], merge: Callable[..., object] = add) -> object:
        return self.passes.reduce(self._then(summarise), merge)

    def first(self, summarise: Callable[[T], object]) -> object:
        return self.passes.first(self._then(summarise))

    def assemble(self, function: Callable[[T], U]) -> U:
        return self.passes.lazily(self._then(function))

    def only(self, purpose: str) -> T:
        raise DataError(
            f"A Dask frame is read a partition at a time, and {purpose} needs all of the rows at once or in order. "
            "Call .compute() on the columns that the model uses, and fit it to that."
        )
