"""`df.groupby("g").regress(...)`: the same model fitted in each group."""

from collections.abc import Collection, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, Literal, cast

import numpy as np
import pandas as pd
from pandas.api.typing import DataFrameGroupBy

from glmkit.api.accessor import Regress
from glmkit.api.routing import prepare
from glmkit.arrays import Array, Positions
from glmkit.core.keywords import checks_arguments
from glmkit.data.parts import InMemory, Parts
from glmkit.data.sources import Source
from glmkit.data.tables import Table, TimeSpec
from glmkit.errors import DataError, GlmkitError
from glmkit.inference.distributions import COLUMNS
from glmkit.plots.canvas import Axes
from glmkit.plots.groups import plot_groups
from glmkit.progress import progress
from glmkit.results.result import Result

if TYPE_CHECKING:
    Groups = DataFrameGroupBy[tuple[Hashable, ...], Literal[True]]


class GroupedFits(pd.DataFrame):
    """A row for each group and coefficient. A group that could not be fitted has one row, which gives the `error`.

    `fits` and `failures` hold the results and the errors by group. Frames made from this one are plain frames.
    """

    _metadata = ["fits", "failures", "_groups"]  # noqa: RUF012
    fits: dict[Hashable, Result]
    failures: dict[Hashable, GlmkitError]
    _groups: pd.Index

    @checks_arguments
    def tidy(self, *, level: float | None = None, eform: bool = False) -> pd.DataFrame:
        """The coefficients of the groups that were fitted, as each one's `tidy` gives them."""
        frames = [fit.tidy(level=level, eform=eform).reset_index() for fit in self.fits.values()]
        keys = self._groups[[key in self.fits for key in self._groups]]
        return _beside(keys.repeat(list(map(len, frames))), pd.concat(frames, ignore_index=True))

    @checks_arguments
    def glance(self) -> pd.DataFrame:
        """A row of statistics for each group."""
        scalars = pd.DataFrame([self.fits[key].scalars if key in self.fits else {} for key in self._groups])
        scalars["error"] = pd.Series([self.failures.get(key) for key in self._groups], dtype="str")
        return _beside(self._groups, scalars)

    def plot(  # type: ignore[override]
        self,
        ax: Axes | None = None,
        *,
        x: str | None = None,
        at: Mapping[str, object] | None = None,
        xscale: str = "linear",
    ) -> Axes:
        """Draw each group's rows and its fitted curve. The options are those of a result's plot of kind="fit"."""
        if ax is not None and not hasattr(ax, "axhline"):
            raise GlmkitError(f"ax= takes matplotlib's axes, not {ax!r}. Leave it out to draw on new ones.")
        title = ", ".join(str(name) for name in self._groups.names if name is not None)
        return plot_groups(self.fits, title, ax, x, at, xscale)


class GroupedRegress(Regress):
    """Fit a model in each group, and return a tidy frame of the coefficients with the results in its `fits`."""

    def __call__(self, formula: str | list[str], model: object = None, **options: object) -> GroupedFits:  # type: ignore[override]
        groups = cast("Groups", self._data)
        keys, order, spans = _split(groups)
        frame, positions, order_is_known = _given_frame(groups)
        # The model is chosen on all the rows, so that it is the same in every group.
        chosen, call = prepare(formula, frame, model, options)
        order = order if positions is None else positions[order]
        whole = _Shared(call.source, set(map(str, groups.exclusions)), order, order_is_known)
        outcomes: list[Result | GlmkitError] = []
        for span in progress(spans, "Groups"):
            own = replace(call, source=_Group(whole, span), notes=list(call.notes))
            try:
                outcomes.append(chosen.fit(own, options))
            except GlmkitError as error:
                outcomes.append(error.with_traceback(None))
        return _tidy(keys, outcomes)


def _given_frame(groups: "Groups") -> tuple[pd.DataFrame, Positions | None, bool]:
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


def _split(groups: "Groups") -> tuple[pd.Index, Positions, list[slice]]:
    """The groups' keys, the positions of the rows in the order of their groups, and each group's span of those."""
    sizes: pd.Series | pd.DataFrame = groups.size()
    if isinstance(sizes, pd.DataFrame):
        sizes = sizes.set_index(list(sizes.columns[:-1])).iloc[:, 0]
    if not sizes.any():
        raise DataError("There are no groups to fit: the data is empty, or every key is missing.")
    # Rows that belong to no group are numbered NaN, and sort last.
    order = groups.ngroup().to_numpy(float, na_value=np.nan).argsort(kind="stable")
    ends = sizes.to_numpy(int).cumsum().tolist()
    return sizes.index, order, list(map(slice, [0, *ends], ends))


@dataclass
class _Shared:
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


class _Group(Source):
    """A span of a frame's sorted rows. A vector given beside the data still has a value for every row of the whole."""

    def __init__(self, whole: _Shared, span: slice) -> None:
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


def _tidy(keys: pd.Index, outcomes: list[Result | GlmkitError]) -> GroupedFits:
    fits = {key: fit for key, fit in zip(keys, outcomes, strict=True) if isinstance(fit, Result)}
    failures = {key: error for key, error in zip(keys, outcomes, strict=True) if isinstance(error, GlmkitError)}
    if not fits:
        key, error = next(iter(failures.items()))
        raise type(error)(f"No group could be fitted. In group {key!r}: {error}")
    levels = next(iter(fits.values())).tidy().index.names
    parts = [_figures(outcome, len(levels)) for outcome in outcomes]
    names = pd.DataFrame([name for part, _ in parts for name in part], columns=levels)
    numbers = np.concatenate([part for _, part in parts])
    figures = pd.DataFrame(numbers, columns=[*COLUMNS, "nobs"]).astype({"nobs": "Int64"})
    counts = [len(part) for part, _ in parts]
    errors = pd.Index([outcome if isinstance(outcome, GlmkitError) else None for outcome in outcomes], dtype="str")
    frame = GroupedFits(_beside(keys.repeat(counts), names.join(figures).assign(error=errors.repeat(counts))))
    frame.fits, frame.failures, frame._groups = fits, failures, keys
    return frame


def _figures(outcome: Result | GlmkitError, levels: int) -> tuple[list[tuple[object, ...]], Array]:
    """A group's names and rows of numbers. Building a frame for each group would cost as much as its fit."""
    if isinstance(outcome, GlmkitError):
        return [(None,) * levels], np.full((1, len(COLUMNS) + 1), np.nan)
    names = [coefficient[-levels:] for coefficient in outcome.estimates.coefficients]
    nobs = np.full(len(names), outcome.estimates.statistics.nobs)
    return names, np.column_stack([*outcome.wald_columns().values(), nobs])


def _beside(keys: pd.Index, frame: pd.DataFrame) -> pd.DataFrame:
    """The keys as the first columns. One that has the name of another column gets an underscore."""
    names = [f"group{i or ''}" if name is None else name for i, name in enumerate(keys.names)]
    names = [f"{name}_" if name in frame.columns else name for name in names]
    return frame.set_axis(keys.set_names(names)).reset_index()


DataFrameGroupBy.regress = property(GroupedRegress, doc=GroupedRegress.__doc__)  # type: ignore[attr-defined]
