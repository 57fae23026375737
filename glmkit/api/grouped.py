"""`df.groupby("g").regress(...)`: the same model fitted in each group."""

from collections.abc import Collection, Hashable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.typing import DataFrameGroupBy

from glmkit.api.accessor import Regress
from glmkit.api.routing import prepare
from glmkit.arrays import Array, Positions
from glmkit.data.parts import InMemory, Parts
from glmkit.data.sources import Source
from glmkit.data.tables import Table, TimeSpec
from glmkit.errors import DataError, GlmkitError
from glmkit.inference.distributions import COLUMNS
from glmkit.progress import progress
from glmkit.results.result import Result


class GroupedFits(pd.DataFrame):
    """A row for each group and coefficient. A group that could not be fitted has one row, which gives the `error`.

    `fits` and `failures` hold the results and the errors by group. Frames made from this one are plain frames.
    """

    _metadata = ["fits", "failures", "_groups"]  # noqa: RUF012
    fits: dict[Hashable, Result]
    failures: dict[Hashable, GlmkitError]
    _groups: pd.Index

    def glance(self) -> pd.DataFrame:
        """A row of statistics for each group."""
        scalars = pd.DataFrame([self.fits[key].scalars if key in self.fits else {} for key in self._groups])
        scalars["error"] = pd.Series([self.failures.get(key) for key in self._groups], dtype="str")
        return _beside(self._groups, scalars)


class GroupedRegress(Regress):
    """Fit a model in each group, and return a tidy frame of the coefficients with the results in its `fits`."""

    def __call__(self, formula: Any, model: Any = None, **options: Any) -> GroupedFits:  # type: ignore[override]
        groups: DataFrameGroupBy[Any, Any] = self._data
        keys, order, spans = _split(groups)
        frame, positions = _given_frame(groups)
        # The model is chosen on all the rows, so that it is the same in every group.
        chosen, call = prepare(formula, frame, model, options)
        whole = _Shared(call.source, set(map(str, groups.exclusions)), order if positions is None else positions[order])
        outcomes: list[Result | GlmkitError] = []
        for span in progress(spans, "Groups"):
            own = replace(call, source=_Group(whole, span), notes=list(call.notes))
            try:
                outcomes.append(chosen.fit(own, options))
            except GlmkitError as error:
                outcomes.append(error.with_traceback(None))
        return _tidy(keys, outcomes)


def _given_frame(groups: "DataFrameGroupBy[Any, Any]") -> tuple[pd.DataFrame, Positions | None]:
    """The selected columns and the keys, with the rows in the order that the user's arrays have.

    A `pd.Grouper` may have sorted the rows. If so, the positions say where each sorted row came from.
    """
    # pandas has no public record of the selection or of the sorting.
    private: Any = groups
    frame, selection = private.obj, private._selection
    if selection is not None:
        frame = frame.loc[:, frame.columns.isin([*selection, *groups.exclusions])]
    positions = getattr(private._grouper, "indexer", getattr(groups.keys, "_indexer_deprecated", None))
    if positions is None or len(positions) != len(frame):
        return frame, None
    return frame.take(positions.argsort()), positions


def _split(groups: "DataFrameGroupBy[Any, Any]") -> tuple[pd.Index, Positions, list[slice]]:
    """The groups' keys, the positions of the rows in the order of their groups, and each group's span of those."""
    sizes = groups.size()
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
    tables: dict[tuple[Any, ...], Table] = field(default_factory=dict)
    adopted: dict[tuple[str, int], str] = field(default_factory=dict)


class _Group(Source):
    """A span of a frame's sorted rows. A vector given beside the data still has a value for every row of the whole."""

    def __init__(self, whole: _Shared, span: slice) -> None:
        super().__init__(whole.source.data)
        self.whole, self.span, self.asked, self._keys = whole, span, 0, whole.source._keys

    def names(self, besides: Collection[str] = ()) -> list[str]:
        return super().names([*besides, *self.whole.keys])

    def adopt(self, name: str, vector: Any) -> str:
        # Each group asks for the same vectors in the same order, though `df.x` is a new object every time.
        key, self.asked = (name, self.asked), self.asked + 1
        if key not in self.whole.adopted:
            self.whole.adopted[key] = self.whole.source.adopt(name, vector)
        return self.whole.adopted[key]

    def tables(self, names: Iterable[str], time_spec: TimeSpec, subset: Any, scope: Mapping[str, Any]) -> Parts[Table]:
        names, known = tuple(names), self.whole.tables
        if (key := (names, subset is None)) not in known:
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
    figures = pd.DataFrame(np.concatenate([part for _, part in parts]), columns=[*COLUMNS, "nobs"]).astype(
        {"nobs": "Int64"}
    )
    counts = [len(part) for part, _ in parts]
    errors = pd.Index([outcome if isinstance(outcome, GlmkitError) else None for outcome in outcomes], dtype="str")
    frame = GroupedFits(_beside(keys.repeat(counts), names.join(figures).assign(error=errors.repeat(counts))))
    frame.fits, frame.failures, frame._groups = fits, failures, keys
    return frame


def _figures(outcome: Result | GlmkitError, levels: int) -> tuple[list[tuple[Any, ...]], Array]:
    """A group's names and rows of numbers. Building a frame for each group would cost as much as its fit."""
    if isinstance(outcome, GlmkitError):
        return [(None,) * levels], np.full((1, len(COLUMNS) + 1), np.nan)
    names = [coefficient[-levels:] for coefficient in outcome.estimates.coefficients]
    return names, np.column_stack(
        [*outcome.wald_columns().values(), np.full(len(names), outcome.estimates.statistics.nobs)]
    )


def _beside(keys: pd.Index, frame: pd.DataFrame) -> pd.DataFrame:
    """The keys as the first columns. One that has the name of another column gets an underscore."""
    names = [f"group{i or ''}" if name is None else name for i, name in enumerate(keys.names)]
    names = [f"{name}_" if name in frame.columns else name for name in names]
    return frame.set_axis(keys.set_names(names)).reset_index()


DataFrameGroupBy.regress = property(GroupedRegress, doc=GroupedRegress.__doc__)  # type: ignore[attr-defined]
