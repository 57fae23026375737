"""A fitted curve: its table, its equation and its profile intervals."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from glmkit.arrays import Array
from glmkit.core.estimates import Estimates
from glmkit.estimators.nls import doses
from glmkit.estimators.nls.vary import curves_of, label_of
from glmkit.formula.nonlinear import written_out
from glmkit.inference.distributions import critical_value
from glmkit.inference.profile import interval_ends
from glmkit.report import headers
from glmkit.report.captions import Caption
from glmkit.report.elements import Beside, Element, Facts
from glmkit.report.numbers import count, fixed, general
from glmkit.results.details import Details
from glmkit.results.fit import Fit
from glmkit.results.requirements import requires
from glmkit.saving.vocabulary import save_as
from glmkit.solvers.contract import Optimum
from glmkit.solvers.nonlinear.curve import Bounds, Curve
from glmkit.solvers.nonlinear.levenberg_marquardt import Iterate, SumOfSquares
from glmkit.solvers.nonlinear.solution import settled
from glmkit.solvers.nonlinear.varying import SparseIterate, VaryingCurve, VaryingSquares
from glmkit.solvers.nonlinear.working_basis import RebasedCurve


@dataclass(frozen=True, eq=False)
class NonlinearDetails(Details):
    """The kind of `error`, and R-squared on the scale of the response. `template` is split at the parameters."""

    error: str
    rsquared_original: float
    template: tuple[str, ...] = field(repr=False)
    bounds: Array = field(repr=False)

    def equation(self, estimates: Estimates, digits: int) -> str:
        """The formula with the estimates in place of its parameters, with a line for each group."""
        curve, y = estimates.predictor, estimates.design.response.name
        if not isinstance(curve, VaryingCurve):
            return f"{y} = {written_out(self.template, estimates.by_term, digits)}"
        cells, places = curves_of(curve, estimates.design)
        values = (dict(zip(curve.names, own, strict=True)) for own in estimates.params[places.T].tolist())
        lines = zip(cells.itertuples(index=False, name=None), values, strict=True)
        return "\n".join(f"{y}[{label_of(cell)}] = {written_out(self.template, own, digits)}" for cell, own in lines)

    @requires()
    def effective_dose(
        self,
        fit: Fit,
        shares: float | Sequence[float],
        *,
        x: str | None = None,
        at: Mapping[str, object] | None = None,
        interval: str = "delta",
        level: float | None = None,
    ) -> pd.DataFrame:
        """The x at each share of the way from the curve's value at 0 to its limit, in each group of `vary=`.

        The interval is the "delta" method's, or that of the "log" of the dose, which stays above 0.
        `x` names the column of doses if there are several, and `at` holds the others.

        >>> import glmkit as gk
        >>> assay = {"conc": [1, 2, 4, 8, 16, 32], "rate": [2.1, 3.2, 5.1, 6.6, 8.1, 8.8]}
        >>> fit = gk.nls("rate ~ conc", assay, curve="michaelis_menten")
        >>> (fit.effective_dose([0.5, 0.9])["estimate"] / fit.params["Km"]).round(6).tolist()
        [1.0, 9.0]
        """
        return doses.effective_dose(fit, shares, x, at, interval, level)

    def profile_intervals(self, estimates: Estimates, optimum: Optimum, level: float) -> Array:
        """Where the F test of one value of a parameter starts to reject, as in R's `confint`."""
        curve, bounds = estimates.predictor, Bounds(*self.bounds)
        assert isinstance(curve, Curve)
        params, df = estimates.params, estimates.statistics.df_resid
        criterion: SumOfSquares | VaryingSquares = SumOfSquares.of(optimum.rows, curve, bounds)
        if isinstance(curve, VaryingCurve):
            criterion = VaryingSquares(criterion.rows, curve, bounds)
        best, critical = criterion.at(params), critical_value(level, df)
        if not math.sqrt(optimum.dispersion * df) > 1e4 * best.rounding:
            # With almost no residuals, the curve is linear over the whole interval.
            return np.asarray(params[:, None] + np.outer(estimates.std_errors, [-critical, critical]))
        ends = [
            _profile_ends(criterion, best, j, error, optimum.dispersion, critical)
            for j, error in enumerate(estimates.std_errors)
        ]
        return criterion.bounds.clip(np.transpose(ends)).T

    def excludes(self, estimates: Estimates, smaller: Estimates) -> bool:
        """Whether the smaller model has the same curve, and varies a parameter that this one shares."""
        ours, theirs = estimates.predictor, smaller.predictor
        if not (isinstance(ours, VaryingCurve) and isinstance(theirs, VaryingCurve)):
            return False
        pairs = zip(ours.roles, theirs.roles, strict=False)
        is_same = estimates.formula == smaller.formula and ours.names == theirs.names
        return is_same and any(other and not own for own, other in pairs)

    def captions(self, estimates: Estimates) -> Mapping[str, Caption]:
        return {name: Caption(f"/{name}") for name in estimates.by_term}

    def header(self, estimates: Estimates) -> list[Element]:
        y, statistics = estimates.design.response.name, estimates.statistics
        form = f"{y} = f + e" if self.error == "additive" else f"{y} = f * exp(e), fitted on the log scale"
        title = Facts([f"{estimates.spec.title} with {self.error} error: {form}"])
        facts = [
            ("Number of obs", count(statistics.nobs)),
            ("R-squared", fixed(statistics.rsquared, 4)),
            ("Adj R-squared", fixed(statistics.rsquared_adj, 4)),
            ("Root MSE", general(statistics.rmse)),
            ("Res. dev.", general(-2 * statistics.llf)),
        ]
        if not estimates.errors.model_based:
            return [title, Beside(Facts([]), Facts(facts, 14, 10))]
        return [title, Beside(headers.anova(statistics), Facts(["", *facts], 14, 10))]


def _profile_ends(
    criterion: SumOfSquares | VaryingSquares,
    best: Iterate | SparseIterate,
    position: int,
    std_error: float,
    scale: float,
    critical: float,
) -> list[float]:
    """The interval of the parameter at `position`. `scale` is the residual variance."""
    inside, held = [best.theta], np.arange(len(best.theta)) == position

    def profile(value: float) -> tuple[float, bool]:
        """The root of the F statistic of a value, or of the bound that it exceeds, and whether the fit converged."""
        value = min(max(value, criterion.bounds.lower[position]), criterion.bounds.upper[position])
        # Starting from the nearest fit inside the interval keeps to one local minimum.
        nearest = min(inside, key=lambda theta: abs(theta[position] - value))
        rest = replace(criterion, bounds=criterion.bounds.holding(held, value))
        point = settled(rest, nearest, 1e-7, 100) if isinstance(rest, SumOfSquares) else rest.settle(nearest, 1e-7, 100)
        distance = math.sqrt(max(point.ssr - best.ssr, 0.0) / scale)
        if distance < critical:
            inside.append(point.theta)
        return distance, point.converged

    def confirmed(end: float) -> float:
        """NaN if the end is only where the fits began to stall, and so to overstate the distance."""
        distance, converged = profile(end)
        return end if converged and math.isclose(distance, critical, rel_tol=1e-3) else math.nan

    ends = interval_ends(lambda value: profile(value)[0], best.theta[position], std_error, critical)
    return [confirmed(end) if math.isfinite(end) else end for end in ends]


save_as("nls details", NonlinearDetails, "error rsquared_original template bounds")
save_as("curve", Curve, "logged", expression="tree", parameters="names")
save_as("rebased curve", RebasedCurve, "logged directions inverse params theta", expression="tree", parameters="names")
save_as("varying curve", VaryingCurve, "logged roles positions", expression="tree", parameters="names")
save_as("bounds", Bounds, "lower upper")
