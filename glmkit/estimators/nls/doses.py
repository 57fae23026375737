"""Effective doses: the x at which a curve has gone a share of the way from its value at 0 to its limit."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from glmkit.arrays import Array
from glmkit.core.estimates import CovarianceInfo, Estimates
from glmkit.design.blocks import Block
from glmkit.design.spec import columns_used
from glmkit.errors import GlmkitError, choose, listing, real_number
from glmkit.estimators.nls.vary import curves_of
from glmkit.formula.expression import Column
from glmkit.inference.distributions import critical_value, wald_columns
from glmkit.inference.inverse_prediction import held_columns
from glmkit.inference.scenarios import Scenario, without_lags
from glmkit.report.captions import Caption, described
from glmkit.report.elements import Facts, Notes
from glmkit.report.outputs import Frame, estimates_grid
from glmkit.results.fit import Fit
from glmkit.results.inverse_prediction import free_column
from glmkit.solvers.nonlinear.varying import VaryingCurve

# The limit is the value at the last of these, if that at the one before agrees.
_FAR = 1e120, 1e150
_DOSES = np.geomspace(1e-40, 1e40, 321)
_HALVINGS = 52


def effective_dose(
    fit: Fit, shares: object, x: str | None, at: Mapping[str, object] | None, interval: str, level: float | None
) -> pd.DataFrame:
    """A frame of estimates by share, or by group and share."""
    estimates, level = fit.estimates, fit.level_or_default(level)
    is_logged, shares = choose("interval", interval, ("delta", "log")) == "log", _shares(shares)
    design, held = without_lags(estimates.design)[0], held_columns(estimates, at)
    cells = _groups(estimates, held)
    x = free_column(design, x, {**dict.fromkeys(map(str, cells), 0), **held}, "effective_dose()")
    if lacking := [name for name in columns_used(design.predictors.values()) if name not in (x, *held, *cells)]:
        raise GlmkitError(f"effective_dose() needs a value for {listing(lacking)}, as in at={{{lacking[0]!r}: ...}}.")
    if fit.known_sample:
        fit.known_sample.refuse_cross_row_terms("in effective_dose()")
    if reason := estimates.spec.refusals.get("new data"):
        raise GlmkitError(reason)
    with np.errstate(all="ignore"):
        doses, gradients = _doses(_Curves(estimates, x, held, cells), shares)
    columns = wald_columns(doses, estimates.delta_errors(gradients), estimates.errors.df, level)
    if is_logged:
        factor = np.exp(critical_value(level, estimates.errors.df) * columns["std_error"] / doses)
        columns |= {"lower": doses / factor, "upper": doses * factor}
    keys = cells.loc[cells.index.repeat(len(shares))]
    index = pd.Index(np.tile(shares, len(cells)), name="share")
    if len(cells.columns):
        index = pd.MultiIndex.from_arrays([*(values for _, values in keys.items()), index])
    captions = [Caption(f"ED{100 * share:.6g}", title) for title in _titles(cells) for share in shares]
    errors = CovarianceInfo(estimates.errors.kind, estimates.errors.df)
    heading = Facts([f"Effective doses of {x}", *([f"At: {described(held)}"] if held else [])])
    notes = ["Note: The intervals are those of the log of each dose."] if is_logged else []
    if np.isnan(doses).any():
        notes.append("Note: A dose is not estimable where the curve has no limit, or does not reach the share once.")
    return Frame(columns, index).showing(
        heading, estimates_grid(columns, captions, errors, level, x, "Dose"), Notes(notes)
    )


def _shares(given: object) -> Array:
    listed = np.ravel(np.array(given, object)).tolist()
    shares = np.array([real_number("Each share", share) for share in listed])
    if not len(shares) or not ((shares > 0) & (shares < 1)).all():
        raise GlmkitError(f"effective_dose() takes shares between 0 and 1, such as 0.5 for the ED50, not {given!r}.")
    return shares


def _groups(estimates: Estimates, held: Mapping[str, object]) -> pd.DataFrame:
    """A row for each curve, with the columns of its groups that are not held."""
    cells = pd.DataFrame(index=[0])
    if isinstance(estimates.predictor, VaryingCurve):
        variables = (each for grouping in estimates.design.groups.values() for each in grouping.variables)
        plain = {each.name: each.expression.name for each in variables if isinstance(each.expression, Column)}
        cells = curves_of(estimates.predictor, estimates.design)[0]
        cells = cells[list(plain)].rename(columns=plain)
        for name in cells.columns.intersection(list(held)):
            is_held = cells.pop(name) == held[name]
            cells = cells[is_held] if is_held.any() else cells
    return cells.drop_duplicates().reset_index(drop=True) if len(cells.columns) else pd.DataFrame(index=[0])


def _titles(cells: pd.DataFrame) -> list[str]:
    return [described({str(name): cells.at[k, name] for name in cells}) for k in cells.index]


@dataclass(frozen=True)
class _Curves:
    """The fitted curve of each of the `cells` along `x`. Doses are given as (curves, doses)."""

    estimates: Estimates
    x: str
    held: Mapping[str, object]
    cells: pd.DataFrame

    def scenario(self, doses: Array) -> Scenario:
        groups = {str(name): values.array.repeat(doses.shape[1]) for name, values in self.cells.items()}
        columns = {**self.held, **groups, self.x: doses.ravel()}
        return Scenario.of(without_lags(self.estimates.design)[0], columns, doses.size)

    def means(self, scenario: Scenario, doses: Array) -> Array:
        predictor, theta = self.estimates.predictor, self.estimates.theta

        def mean(block: Block) -> Array:
            return predictor.mean(predictor.linearise(block, theta)[0], block)[0]

        return scenario.setting({self.x: doses.ravel()}).rows.collect(mean, "a dose").reshape(doses.shape)

    def gradients(self, scenario: Scenario, doses: Array) -> Array:
        """The derivatives of the means in theta, with a row for each dose."""
        predictor, theta = self.estimates.predictor, self.estimates.theta

        def gradient(block: Block) -> Array:
            eta, jacobian = predictor.linearise(block, theta)
            sums = np.zeros((len(theta), block.size))
            jacobian.add_sums(sums, predictor.mean(eta, block)[1] * np.ones(block.size), np.arange(block.size))
            return sums

        return scenario.setting({self.x: doses.ravel()}).rows.collect(gradient, "a dose").T


def _doses(curves: _Curves, shares: Array) -> tuple[Array, Array]:
    """Each curve's dose for each share, NaN if it has none, and its gradient in theta."""
    grid = np.tile([0.0, *_DOSES, *_FAR], (len(curves.cells), 1))
    means = curves.means(curves.scenario(grid), grid)
    initial, limit = means[:, :1], means[:, -1:]
    has_limit = np.abs(limit - means[:, -2:-1]) < 1e-6 * np.abs(limit - initial)
    targets = initial + shares * (limit - initial)
    is_past = (means[:, None, 1:-2] - targets[..., None]) * np.sign(limit - initial)[..., None] > 0
    crossings = np.diff(is_past, axis=-1)
    is_known = has_limit & np.isfinite(targets) & (crossings.sum(axis=-1) == 1) & is_past[..., -1]
    if not is_known.any():
        x = curves.x
        reason = f"has no finite limit as {x} grows, apart from its value at 0"
        reason = "does not pass that share exactly once" if has_limit.any() else reason
        reason = reason if np.isfinite(initial).any() else f"has no value where {x} is 0"
        raise GlmkitError(f"There is no effective dose, since the curve {reason}. Use inverse() for a given mean.")
    low, high = _DOSES[crossings.argmax(axis=-1)], _DOSES[crossings.argmax(axis=-1) + 1]
    scenario = curves.scenario(low)
    for _ in range(_HALVINGS):
        doses = (low + high) / 2
        is_beyond = (curves.means(scenario, doses) - targets) * (limit - initial) > 0
        low, high = np.where(is_beyond, low, doses), np.where(is_beyond, doses, high)
    steps = 1e-5 * doses
    near, far = (curves.means(scenario, doses + k * steps) - curves.means(scenario, doses - k * steps) for k in (1, 2))
    slopes = ((8 * near - far) / (12 * steps)).reshape(-1, 1)
    # The target moves with the parameters too.
    at_zero, at_dose, at_limit = (curves.gradients(scenario, each) for each in (0 * doses, doses, 0 * doses + _FAR[1]))
    moves = at_zero + np.resize(shares, len(slopes))[:, None] * (at_limit - at_zero) - at_dose
    return np.where(is_known, doses, np.nan).ravel(), np.where(is_known.reshape(-1, 1), moves / slopes, np.nan)
