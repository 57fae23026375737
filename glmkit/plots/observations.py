"""The rows of a fit as a plot sees them: what lies along the axis, what splits them into groups, and what is left."""

from collections.abc import Hashable, Mapping
from functools import cached_property

import numpy as np
import pandas as pd

from glmkit.arrays import Array, Mask, spread
from glmkit.data.tables import Table, Variable
from glmkit.design.spec import columns_used
from glmkit.errors import GlmkitError, choose, listing
from glmkit.formula.expression import Column
from glmkit.formula.values import is_time
from glmkit.inference.inverse_prediction import held_columns
from glmkit.plots.canvas import MOST_POINTS, MOST_SERIES
from glmkit.report.captions import level_text
from glmkit.report.labels import Labeller, joined
from glmkit.results.result import Result

_STEPS = 300


def used_rows(fit: Result) -> Mask:
    """Which rows of the data the fit used."""
    if not isinstance(sample := fit.sample, pd.Series):
        raise GlmkitError("This plot needs the rows in memory. Use kind='coefficients', or fit a sample of the rows.")
    return sample.to_numpy()


def row_weights(fit: Result) -> Array:
    """The weight of each row that was used, which is 1 if the fit has none."""
    weights: Array = fit.optimum.rows.map(lambda block: block.weigh(np.ones(block.size)), "weights").dropna().to_numpy()
    return weights


def mean_title(fit: Result) -> str:
    """What the model's mean is of. A response in words is a probability of one of them."""
    if predicted := fit.details.predicted(fit.estimates):
        return predicted
    title, spec = Labeller(fit.estimates.labels)(fit.response_title), fit.estimates.spec
    if spec.event is not None:
        return joined(["Pr(", title, f" = {level_text(spec.event)})"])
    return joined(["Pr(", title, ")"]) if spec.response == "categories" else title


def in_range(fit: Result, ends: Array, per_trial: bool = True) -> Array:
    """The ends of intervals, cut at 0 and 1 if they are of a probability. Unless `per_trial`, trials make a count."""
    if fit.estimates.spec.response not in ("binomial", "categories"):
        return ends
    trials = fit.estimates.design.auxiliary.get("trials")
    is_share = trials is None or (per_trial and isinstance(trials.expression, Column))
    return np.clip(ends, 0, 1 if is_share else np.inf)


class Observations:
    """A fit's rows, to be drawn against the column `asked`, or else against whichever suits.

    The curve is drawn with the other columns held `at` some values.
    """

    def __init__(
        self, fit: Result, asked: str | None = None, at: Mapping[str, object] | None = None, xscale: str = "linear"
    ) -> None:
        self.xscale = choose("xscale", xscale, ("linear", "log"))
        self.design = fit.estimates.design
        self.fit = fit
        self.labeller = Labeller(fit.estimates.labels)
        self.asked = asked
        self.used = used_rows(fit)
        self.held = held_columns(fit.estimates, at)
        if not isinstance(asked, str | None):
            raise GlmkitError(f"x= takes the name of a numeric regressor, not {asked!r}.")
        if several := [name for name, value in self.held.items() if np.asarray(value).ndim]:
            raise GlmkitError(f"at= holds {several[0]} at one value here. For several, use plot('margins', at=...).")

    @cached_property
    def _table(self) -> Table:
        frame = self.fit.augment()
        columns = {str(name): column for name, column in frame.items()}
        return Table(frame.index, columns, time_spec=self.design.time_spec)

    def values(self, variable: Variable) -> pd.Series:
        """A variable in the rows that were used."""
        return pd.Series(variable.evaluate(self._table).data, copy=False)[self.used]

    @cached_property
    def units(self) -> dict[str, Variable]:
        """The column of trials or of exposure, if the model has one. A count is drawn for one unit of it."""
        return {unit.expression.name: unit for unit in self.design.units if isinstance(unit.expression, Column)}

    @cached_property
    def columns(self) -> list[str]:
        """The other columns that the model predicts from, less any that have one value."""
        return [name for name in self._free_columns if name not in self._constants]

    @cached_property
    def _free_columns(self) -> list[str]:
        return [name for name in columns_used(self.design.predictors.values()) if name not in {*self.units, *self.held}]

    def _column(self, name: str) -> pd.Series:
        return self._table.columns[name][self.used]

    @cached_property
    def _constants(self) -> dict[str, object]:
        columns = {name: self._column(name) for name in self._free_columns if name != self.asked}
        firsts = {name: column.iloc[0] for name, column in columns.items()}
        return {name: first for name, first in firsts.items() if pd.notna(first) and columns[name].eq(first).all()}

    @cached_property
    def numeric(self) -> list[str]:
        """The columns that could lie along an axis. A 0/1 number, or a code beside a regressor, makes groups."""
        factors = [v.expression for v in self.design.predictors.values() if v.levels is not None]
        axis = self.fit.estimates.spec.axis
        numeric = [name for name in self.columns if Column(name) not in factors and self._is_numeric(name)]
        if len(numeric) == len(self.columns) == 2 and not self.design.has_lags:
            first, second = sorted(numeric, key=lambda name: (name == self.asked, self._column(name).nunique()))
            if self._is_code(first) and not (axis and axis.expression == Column(first)):
                return [second]
        return numeric

    def _is_code(self, name: str) -> bool:
        """Whether a column holds a few whole numbers, each in several rows."""
        column = self._column(name)
        if column.dtype.kind not in "fiu" or (column % 1).any():
            return False
        return column.nunique() <= min(MOST_SERIES, len(column) / 3)

    def _is_numeric(self, name: str) -> bool:
        data = Variable(name, Column(name)).evaluate(self._table).data
        if isinstance(data, np.ndarray):
            return name == self.asked or bool(((data != 0) & (data != 1) & self.used).any())
        return is_time(data)

    @cached_property
    def axis(self) -> Variable | None:
        """What lies along the horizontal axis. With nothing better, the rows are drawn in their order."""
        if self.asked is not None:
            if self.asked not in self.numeric:
                raise GlmkitError(f"x={self.asked!r} is not among the numeric regressors: {listing(self.numeric)}.")
            return Variable(self.asked, Column(self.asked))
        if axis := self.fit.estimates.spec.axis:
            return axis
        if self.design.has_lags or not self.numeric:
            return self.design.time_spec.time
        return Variable(self.numeric[0], Column(self.numeric[0]))

    @cached_property
    def x(self) -> pd.Series:
        return self.values(self.axis) if self.axis else pd.Series(np.flatnonzero(self.used))

    @property
    def x_title(self) -> str:
        return self.labeller(self.axis.name) if self.axis else "Row"

    @cached_property
    def y(self) -> Array:
        """The response as the model saw it."""
        # Each of several quantiles gives the same response.
        return self.per_unit(pd.DataFrame(self.fit.fittedvalues + self.fit.resid).iloc[:, 0])

    @property
    def y_title(self) -> str:
        return joined([mean_title(self.fit), *map(self.labeller, self.units)], " / ")

    def per_unit(self, counts: pd.Series | pd.DataFrame) -> Array:
        """Values on the data's index, in the rows that were used."""
        rates: Array = counts.to_numpy(float)[self.used]
        for unit in self.units.values():
            rates = rates / self.values(unit).to_numpy(float)
        return rates

    @cached_property
    def others(self) -> list[str]:
        """The columns besides the one on the axis."""
        return [name for name in self.columns if not self.axis or Column(name) != self.axis.expression]

    @cached_property
    def groups(self) -> tuple[Array, list[tuple[Hashable, ...]]]:
        """Each row's code, and for each code the values of the other columns."""
        codes = np.zeros(len(self.x), int)
        for name in self.others:
            own, levels = pd.factorize(self._column(name), sort=True, use_na_sentinel=False)
            codes = np.unique(codes * len(levels) + own, return_inverse=True)[1]
        firsts = np.unique(codes, return_index=True)[1]
        values = [self._column(name).iloc[firsts].tolist() for name in self.others]
        return codes, list(zip(*values, strict=True)) or [()]

    @property
    def _is_curve_by_group(self) -> bool:
        """Whether the model is a formula whose groups have parameters of their own. All its curves are then drawn."""
        grouped = columns_used(variable for each in self.design.groups.values() for variable in each.variables)
        return not self.design.regressors and set(self.others) <= set(grouped)

    @cached_property
    def has_curves(self) -> bool:
        """Whether the fit is one curve along the axis, or one for each of a few groups."""
        if self.design.has_lags or not self.axis or len(self.others) != len(self.columns) - 1:
            return False
        lone_factor = len(self.others) == 1 and self.others[0] not in self.numeric
        if self.others and not (self._is_curve_by_group or (lone_factor and len(self.groups[1]) <= MOST_SERIES)):
            return False
        try:
            self.fit.predict(self.grid())
        except GlmkitError:
            # Terms such as x.rank() and C(x // 10) have no value between the rows.
            return False
        return True

    @property
    def has_one_curve(self) -> bool:
        return not self.others and self.has_curves

    def grid(self, code: int = 0) -> pd.DataFrame:
        """New data along the axis for one group: even steps, and some of its own values for where they crowd."""
        own = self.x[self.groups[0] == code]
        steps = own.iloc[spread(len(own), MOST_POINTS - _STEPS)].tolist()
        if not isinstance(own.dtype, pd.PeriodDtype):
            least, most = own.min(), own.max()
            if self.xscale == "log" and own.dtype.kind in "fiu" and most > 0:
                # From a dose of zero, the axis is linear at first.
                positive = own[own > 0].min()
                steps += [
                    *np.geomspace(positive, most, _STEPS),
                    *np.geomspace(1e-3 * positive, positive, 0 if least else 60),
                ]
            else:
                steps += [least + (most - least) * share for share in np.linspace(0, 1, _STEPS)[:-1]] + [most]
        (name,) = set(self.columns) - set(self.others)
        return pd.DataFrame({name: sorted(set(steps)), **self.setting(code)})

    def setting(self, code: int) -> dict[str, object]:
        """The values in one group of every column but the axis, for one trial or one unit of exposure."""
        own = dict(zip(self.others, self.groups[1][code], strict=True))
        return {**dict.fromkeys(self.units, 1.0), **own, **self._constants, **self.held}
