"""`df.groupby("g").regress(...)`: the same model fitted in each group."""

import re
from collections.abc import Callable, Hashable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, cast

import numpy as np
import pandas as pd
from pandas.api.typing import DataFrameGroupBy

from glmkit.api.accessor import Regress
from glmkit.api.group_sources import GroupSource, SortedFrame, given_frame, split
from glmkit.api.routes import GroupEstimates
from glmkit.api.routing import prepare
from glmkit.arrays import Array
from glmkit.core.call import ModelCall
from glmkit.core.keywords import checks_arguments
from glmkit.errors import GlmkitError, NotOffered, counted
from glmkit.inference.distributions import COLUMNS, wald_columns
from glmkit.plots.canvas import Axes
from glmkit.plots.groups import plot_groups
from glmkit.progress import progress
from glmkit.results.result import Result
from glmkit.threads import with_borrowed_threads

if TYPE_CHECKING:
    from glmkit.api.group_sources import Groups


class Fits(Mapping[Hashable, Result]):
    """The result of each group by its key. One whose coefficients came from a batch is fitted when it is asked for."""

    def __init__(self, fits: dict[Hashable, Result | int], fit_group: Callable[[int], Result]) -> None:
        self._fits = fits
        self._fit_group = fit_group

    def __getitem__(self, key: Hashable) -> Result:
        fit = self._fits[key]
        if isinstance(fit, int):
            fit = self._fits[key] = self._fit_group(fit)
        return fit

    def __contains__(self, key: object) -> bool:
        return key in self._fits

    def __iter__(self) -> Iterator[Hashable]:
        return iter(self._fits)

    def __len__(self) -> int:
        return len(self._fits)

    def __repr__(self) -> str:
        return f"<the fits of {counted(len(self), 'group')}>"

    def __reduce__(self) -> tuple[object, ...]:
        return dict, (dict(self),)


class GroupedFits(pd.DataFrame):
    """A row for each group and coefficient. A group that could not be fitted has one row, which gives the `error`.

    `fits` and `failures` hold the results and the errors by group. Frames made from this one are plain frames.
    """

    _metadata = ["fits", "failures", "_groups"]  # noqa: RUF012
    fits: Mapping[Hashable, Result]
    failures: dict[Hashable, GlmkitError]
    _groups: pd.Index

    if not TYPE_CHECKING:

        def __getattr__(self, name: str) -> object:
            if not name.startswith("_") and hasattr(Result, name) and name not in self.columns:
                raise NotOffered(
                    f"{name} belongs to each group's own fit: write .fits[key].{name}, or loop over .fits.items(). "
                    "For all the groups, use tidy(), glance(), plot() or gk.table()."
                )
            return super().__getattr__(name)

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
        keys, order, edges = split(groups)
        frame, positions, order_is_known = given_frame(groups)
        # The model is chosen on all the rows, so that it is the same in every group.
        chosen, call = prepare(formula, frame.copy(deep=False), model, options)
        call = replace(call, model=chosen.name, scope=_named_variables(call.scope, [formula, *options.values()]))
        order = order if positions is None else positions[order]
        whole = SortedFrame(call.source, set(map(str, groups.exclusions)), order, order_is_known)

        def on_rows(start: int, stop: int) -> ModelCall:
            return replace(call, source=GroupSource(whole, slice(start, stop)), notes=list(call.notes))

        def fit_group(group: int) -> Result:
            return chosen.fit(on_rows(edges[group], edges[group + 1]), options)

        batch = None
        if chosen.by_group and options.keys().isdisjoint(chosen.own):
            batch = with_borrowed_threads(partial(chosen.by_group, on_rows(0, edges[-1]), edges))
        outcomes: dict[int, Result | GlmkitError] = {}
        for group in progress(np.flatnonzero(~batch.solved).tolist() if batch else range(len(keys)), "Groups"):
            try:
                outcomes[group] = fit_group(group)
            except GlmkitError as error:
                outcomes[group] = error.with_traceback(None)
        fits = _tidy(keys, outcomes, batch, call.options.level)
        by_key = {key: outcomes.get(group, group) for group, key in enumerate(keys)}
        fits.fits = Fits({key: fit for key, fit in by_key.items() if not isinstance(fit, GlmkitError)}, fit_group)
        fits.failures = {key: error for key, error in by_key.items() if isinstance(error, GlmkitError)}
        fits._groups = keys
        return fits


def _named_variables(scope: Mapping[str, object], arguments: list[object]) -> dict[str, object]:
    """The caller's variables that a call may use, as they are now, since a group may be fitted later."""
    text = " ".join(str(each) for each in arguments if isinstance(each, str | list | tuple | dict))
    return {name: scope[name] for name in re.findall(r"\w+", text) if name in scope}


def _tidy(
    keys: pd.Index, outcomes: Mapping[int, Result | GlmkitError], batch: GroupEstimates | None, level: float
) -> GroupedFits:
    """The rows of the groups that were fitted by themselves and of those in the `batch`, in the order of the groups."""
    first = next((fit for fit in outcomes.values() if isinstance(fit, Result)), None)
    if first is None and len(outcomes) == len(keys):
        failure = cast(GlmkitError, outcomes[0])
        raise type(failure)(f"No group could be fitted. In group {keys.tolist()[0]!r}: {failure}")
    levels = first.tidy().index.names if first else ["term"]
    columns = [*(first.wald_columns() if first else COLUMNS), "nobs"]
    parts = {group: _figures(outcome, len(levels), len(columns)) for group, outcome in outcomes.items()}
    names = [name for part, _ in parts.values() for name in part]
    numbers = [part for _, part in parts.values()]
    groups = np.repeat(np.array(list(parts), np.intp), list(map(len, numbers)))
    named = np.arange(len(names))
    if batch:
        solved = np.flatnonzero(batch.solved)
        named = np.append(named, np.tile(len(names) + np.arange(len(batch.terms)), len(solved)))
        names += [(term,) for term in batch.terms]
        numbers.append(_batch_figures(batch, level))
        groups = np.append(groups, solved.repeat(len(batch.terms)))
    order = groups.argsort(kind="stable")
    figures = pd.DataFrame(np.concatenate(numbers)[order], columns=columns).astype({"nobs": "Int64"})
    errors: list[GlmkitError | None] = [None] * len(keys)
    for group, outcome in outcomes.items():
        errors[group] = outcome if isinstance(outcome, GlmkitError) else None
    frame = pd.DataFrame(names, columns=levels).take(named[order]).reset_index(drop=True).join(figures)
    return GroupedFits(_beside(keys[groups[order]], frame.assign(error=pd.Index(errors, dtype="str")[groups[order]])))


def _batch_figures(batch: GroupEstimates, level: float) -> Array:
    """The rows of numbers of the groups that the batch solved."""
    figures = np.empty((*batch.params.shape, len(COLUMNS) + 1))
    figures[:, :, -1] = batch.nobs[:, None]
    for df in np.unique(batch.df_resid[batch.solved]).tolist():
        alike = batch.solved & (batch.df_resid == df)
        columns = wald_columns(batch.params[alike], batch.std_errors[alike], df, level)
        figures[alike, :, :-1] = np.stack(list(columns.values()), axis=-1)
    return figures[batch.solved].reshape(-1, len(COLUMNS) + 1)


def _figures(outcome: Result | GlmkitError, levels: int, width: int) -> tuple[list[tuple[object, ...]], Array]:
    """A group's names and rows of numbers. Building a frame for each group would cost as much as its fit."""
    if isinstance(outcome, GlmkitError):
        return [(None,) * levels], np.full((1, width), np.nan)
    names = [coefficient[-levels:] for coefficient in outcome.estimates.coefficients]
    nobs = np.full(len(names), outcome.estimates.statistics.nobs)
    return names, np.column_stack([*outcome.wald_columns().values(), nobs])


def _beside(keys: pd.Index, frame: pd.DataFrame) -> pd.DataFrame:
    """The keys as the first columns. One that has the name of another column gets an underscore."""
    names = [f"group{i or ''}" if name is None else name for i, name in enumerate(keys.names)]
    names = [f"{name}_" if name in frame.columns else name for name in names]
    return frame.set_axis(keys.set_names(names)).reset_index()


DataFrameGroupBy.regress = property(GroupedRegress, doc=GroupedRegress.__doc__)  # type: ignore[attr-defined]
