"""The rows of each group of a pandas `groupby`, as a source of data for a fit."""

from collections.abc import Collection, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
import pandas as pd
from pandas.api.typing import DataFrameGroupBy

from glmkit.arrays import Positions
from glmkit.data.parts import InMemory, Parts
from glmkit.data.sources import Source
from glmkit.data.tables import Table, TimeSpec
from glmkit.errors import DataError

if TYPE_CHECKING:
    Groups = DataFrameGroupBy[tuple[Hashable, ...], Literal[True]]


def given_frame(groups: "Groups") -> tuple[pd.DataFrame, Positions | None, bool]:
    """The selected columns and the keys, with the rows in the order that the user's arrays have.

    A `pd.Grouper` may have sorted the rows. If so, the positions say where each sorted row came from. The last
    value is False if the first order can no longer be known.
    """
    # pandas has no public record of the selection or of the sorting.
    private: Any = groups
    frame, selection = private.obj, private._selection
    if selection is not None:
        frame = frame.loc[:, frame.columns.isin([*selection, *groups.exclusions])]
    if hasattr(private._grouper, "indexer"):
        positions = private._grouper.indexer
    elif (positions := getattr(groups.keys, "_indexer_deprecated", None)) is not None:
        if isinstance(frame.index, pd.RangeIndex) and frame.index.step == 1:
            return frame, None, True  # sorting would have changed this index
        if not _sorted_this_frame(private.keys._indexer, positions, frame.index):
            return frame, None, False
    if positions is None or len(positions) != len(frame):
        return frame, None, True
    return frame.take(positions.argsort()), positions, True


def _sorted_this_frame(previous: Positions | None, latest: Positions, index: pd.Index) -> bool:
    """A Grouper with no frequency remembers only its `latest` sort, of any frame, and the one before its last use."""
    if previous is latest or len(latest) != len(index):
        return False
    return previous is None or np.array_equal(previous, latest) or np.array_equal(index, latest)


def split(groups: "Groups") -> tuple[pd.Index, Positions, Positions]:
    """The keys, the positions of the rows in the order of their groups, and where each group starts and ends."""
    sizes: pd.Series | pd.DataFrame = groups.size()
    if isinstance(sizes, pd.DataFrame):
        sizes = sizes.set_index(list(sizes.columns[:-1])).iloc[:, 0]
    if not sizes.any():
        raise DataError("There are no groups to fit: the data is empty, or every key is missing.")
    # Rows that belong to no group sort last.
    codes = groups.ngroup().to_numpy(float, na_value=len(sizes))
    # numpy sorts small integers by radix, which is several times quicker.
    order = codes.astype(np.min_scalar_type(len(sizes))).argsort(kind="stable")
    return sizes.index, order, np.append(0, sizes.to_numpy(int).cumsum())


@dataclass
class SortedFrame:
    """The whole frame, whose columns are picked, aligned, subset and put in `order` once for all the groups."""

    source: Source
    keys: set[str]
    order: Positions
    order_is_known: bool
    tables: dict[tuple[object, ...], Table] = field(default_factory=dict)
    adopted: dict[tuple[str, int], str] = field(default_factory=dict)

    def check_alignment(self, name: str, vector: object) -> None:
        """Raise if the vector can be matched only by position, and the rows' positions are lost."""
        if not self.order_is_known and not (isinstance(vector, pd.Series) and vector.index.is_unique):
            raise DataError(
                f"{name} cannot be matched with the rows, because this pd.Grouper has sorted another frame too. "
                "Make a new pd.Grouper for each frame."
            )


class GroupSource(Source):
    """A span of a frame's sorted rows. A vector given beside the data still has a value for every row of the whole."""

    def __init__(self, whole: SortedFrame, span: slice) -> None:
        super().__init__(whole.source.data)
        self.whole = whole
        self.span = span
        self.asked = 0
        self._keys = whole.source._keys

    def names(self, besides: Collection[str] = ()) -> list[str]:
        return super().names([*besides, *self.whole.keys])

    def empty_columns(self, names: Sequence[str]) -> list[str]:
        return self.whole.source.empty_columns(names)

    def adopt(self, name: str, vector: object) -> str:
        # Each group asks for the same vectors in the same order, though `df.x` is a new object every time.
        key = (name, self.asked)
        self.asked += 1
        if key not in self.whole.adopted:
            self.whole.check_alignment(name, vector)
            self.whole.adopted[key] = self.whole.source.adopt(name, vector)
        return self.whole.adopted[key]

    def tables(
        self, names: Iterable[str], time_spec: TimeSpec, subset: object, scope: Mapping[str, object]
    ) -> Parts[Table]:
        names = tuple(names)
        known = self.whole.tables
        if (key := (names, subset is None)) not in known:
            if subset is not None and not isinstance(subset, str):
                self.whole.check_alignment("subset", subset)
            table = self.whole.source.tables(names, time_spec, subset, scope).only("a fit by group")
            known[key] = _taken(table, self.whole.order, time_spec)
        return InMemory(_taken(known[key], self.span, time_spec))


def _taken(table: Table, rows: Positions | slice, time_spec: TimeSpec) -> Table:
    return replace(table.take(rows), chosen=None if table.chosen is None else table.chosen[rows], time_spec=time_spec)
