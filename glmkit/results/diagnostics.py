"""Stata's diagnostics of a regression: its residuals, its collinearity and its influential rows."""

import math
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from glmkit.design.blocks import Block
from glmkit.design.spec import DesignSpec, columns_used
from glmkit.errors import GlmkitError, counted, whole_number
from glmkit.inference.hypotheses import Statistic
from glmkit.inference.influence import COLUMNS, measures, spans_constant, variance_inflation
from glmkit.inference.residuals import Residuals
from glmkit.inference.scenarios import lags_response, without_lags
from glmkit.report import outputs
from glmkit.report.elements import Facts, Grid, Notes, Row
from glmkit.report.numbers import fixed, general
from glmkit.report.outputs import Frame, Test
from glmkit.results.classification import gof, roc
from glmkit.results.fit import Fit
from glmkit.results.hypotheses import has_residual_variance, has_terms
from glmkit.results.requirements import check, has_covariance, has_curvature, has_rows, requires


def _has_testable_residuals(fit: Fit) -> str | None:
    if not fit.estimates.spec.normal_errors:
        return (
            "{name} tests the residuals of least squares, and this {model} model's need not be normal or of one "
            "variance. Use diagnose() for the checks that apply."
        )
    if fit.estimates.statistics.weight_type == "probability":
        return "{name} does not hold under probability weights. Fit without them to run it."
    return None if has_residual_variance(fit) else "The fit is exact, so {name} has no residuals to test."


_RESIDUAL_TESTS = (has_covariance, _has_testable_residuals, has_rows)


def _residuals(fit: Fit) -> Residuals:
    return Residuals(fit.estimation_sample, fit.optimum)


@requires(*_RESIDUAL_TESTS)
def hettest(fit: Fit, *, rhs: bool = False, iid: bool = False, fstat: bool = False) -> Test:
    """Breusch and Pagan's test that the variance does not move with the fitted values or, if `rhs`, the regressors.

    It takes the errors to be normal. `iid` (Koenker's N R²) and `fstat` do not. R's `bptest` is rhs and iid.
    """
    if iid and fstat:
        raise GlmkitError("iid=True and fstat=True are two forms of the test. Choose one.")
    form = "iid" if iid else "fstat" if fstat else "normal"
    heading = [
        "Breusch-Pagan/Cook-Weisberg test for heteroskedasticity",
        f"Assumption: {'Normal' if form == 'normal' else 'i.i.d.'} error terms",
        "Variables: All independent variables" if rhs else f"Variable: Fitted values of {fit.response_title}",
        "H0: Constant variance",
    ]
    return Test.of(_residuals(fit).heteroskedasticity("rhs" if rhs else "fitted", form), heading)


@requires(*_RESIDUAL_TESTS)
def white(fit: Fit) -> Test:
    """White's test, on the regressors with their squares and products: Stata's `estat imtest, white`."""
    heading = ["White's test", "H0: Homoskedasticity", "Ha: Unrestricted heteroskedasticity"]
    return Test.of(_residuals(fit).heteroskedasticity("products", "iid"), heading)


@requires(*_RESIDUAL_TESTS)
def ovtest(fit: Fit) -> Test:
    """Ramsey's RESET: the F test of adding the second to fourth powers of the fitted values."""
    omitted = f"Omitted: Powers of fitted values of {fit.response_title}"
    heading = ["Ramsey RESET test for omitted variables", omitted, "H0: Model has no omitted variables"]
    return Test.of(_residuals(fit).reset(), heading)


@requires(*_RESIDUAL_TESTS)
def dwatson(fit: Fit) -> float:
    """The Durbin-Watson statistic, which is near 2 if successive residuals are unrelated."""
    value = _residuals(fit).durbin_watson()
    count, nobs = len(fit.estimates.theta), fit.estimates.statistics.nobs
    line = f"Durbin-Watson d-statistic({count:3}, {nobs:5}) = {general(value):>9}"
    caution = "With a lagged response among the regressors, d is biased towards 2. Use bgodfrey()."
    return outputs.Number(value).showing(Facts([line, caution] if lags_response(fit.estimates.design) else [line]))


@requires(*_RESIDUAL_TESTS)
def bgodfrey(fit: Fit, lags: int = 1) -> Test:
    """Breusch and Godfrey's test of serial correlation up to `lags` periods apart. It allows a lagged response."""
    statistic = _residuals(fit).breusch_godfrey(whole_number("lags", lags, least=1))
    heading = ["Breusch-Godfrey LM test for autocorrelation", f"Lags: {lags}", "H0: no serial correlation"]
    return Test.of(statistic, heading)


@requires(*_RESIDUAL_TESTS)
def normality(fit: Fit) -> Test:
    """Jarque and Bera's test that the residuals have the skewness and kurtosis of a normal distribution."""
    skewness, kurtosis = _residuals(fit).shape()
    statistic = Statistic(fit.estimates.statistics.nobs * (skewness**2 / 6 + (kurtosis - 3) ** 2 / 24), 2)
    first = [("Skewness", fixed(skewness, 4)), ("Kurtosis", fixed(kurtosis, 4))]
    return Test.of(statistic, ["Jarque-Bera test for normality", "H0: Normal residuals"], first=first)


@requires(has_rows, has_terms)
def vif(fit: Fit) -> pd.Series:
    """Each column's variance inflation factor, 1 / (1 - R²) from its regression on the others, greatest first."""
    factors = variance_inflation(fit.estimates, fit.optimum)
    series = outputs.Series(pd.Series(factors, name="vif").rename_axis("term").sort_values(ascending=False))
    rows = [Row(str(name), [fixed(value, 2), fixed(1 / value, 6)]) for name, value in series.items()]
    mean = Row("Mean VIF", [fixed(series.mean(), 2)])
    return series.showing(Grid((10, 12), [Row("Variable", ["VIF", "1/VIF"])], [rows, [mean]], framed=False))


@requires(has_covariance, has_rows, has_curvature)
def influence(fit: Fit) -> pd.DataFrame:
    """Each row's `leverage`, `rstandard`, `rstudent`, `cooks_d` and `dffits`, on the data's index.

    Outside least squares the residuals are Pearson's, and the effect of leaving a row out is that of one step.
    """
    return fit.optimum.rows.map(measures(fit.estimates, fit.estimation_sample, fit.optimum), COLUMNS)


class _Check(NamedTuple):
    statistic: float
    p_value: float
    flagged: bool
    reading: str


@requires(has_rows)
def diagnose(fit: Fit, *, level: float | None = None) -> pd.DataFrame:
    """A row for each check that applies: its `statistic`, `p_value`, whether it is `flagged`, and its `reading`.

    A test is flagged if its p-value is below 1 - `level`. Serial correlation is checked only if the fit has
    `time=`, `panel=`, a lag or vce="hac"; `dwatson()` and `bgodfrey()` take any rows in their order.
    """
    checks = {}
    for name, run in _checks(fit, 1 - fit.level_or_default(level)).items():
        # Each diagnostic knows where it does not apply, and refuses.
        with suppress(GlmkitError):
            checks[name] = run()
    if not checks:
        raise GlmkitError(
            f"No diagnostic applies to this {fit.estimates.model} fit. Call one, such as vif(), to see why."
        )
    frame = Frame(list(checks.values()), pd.Index(list(checks), name="check"), _Check._fields)
    rows = [
        Row(name, [fixed(statistic, 3), fixed(p_value, 4), "*" if flagged else ""])
        for name, (statistic, p_value, flagged, _) in checks.items()
    ]
    grid = Grid((12, 10, 6), [Row("Check", ["Statistic", "P-value", "Flag"])], [rows])
    notes = [f"{name}: {each.reading}" for name, each in checks.items()]
    if "Breusch-Pagan" in checks and not _is_in_time_order(fit):
        notes.append("Serial correlation was not checked. For a time series, fit with time=, or call bgodfrey().")
    return frame.showing(grid, Notes(notes))


def _checks(fit: Fit, alpha: float) -> dict[str, Callable[[], _Check]]:
    """What runs each check, in the order of the table."""
    errors, lagged = fit.estimates.errors, lags_response(fit.estimates.design)
    allowed = "the standard errors allow for it"
    robust = "use vce='robust'" if errors.model_based else allowed
    serial = {"hac": f"{allowed}, up to lags=", "cluster": f"{allowed} within a cluster"}.get(errors.kind)
    if lagged:
        serial = "with a lagged response it biases the estimates, so add lags"

    def tested(test: Callable[[Fit], Test], subject: str, advice: str) -> Callable[[], _Check]:
        return lambda: _test_check(test(fit), alpha, subject, advice)

    checks: dict[str, Callable[[], _Check]] = {}
    # Without a constant, the factors mostly measure how far the columns are from 0.
    if spans_constant(fit.optimum.rows):
        checks["VIF"] = partial(_collinearity, fit)
    checks["Breusch-Pagan"] = tested(hettest, "a variance that moves with the fitted values", robust)
    checks["White"] = tested(white, "a variance that moves with the regressors", robust)
    checks["RESET"] = tested(ovtest, "curvature that the model misses", "try logs, powers or interactions")
    if _is_in_time_order(fit):
        if not lagged:
            checks["Durbin-Watson"] = partial(_durbin_watson, fit)
        checks["Breusch-Godfrey"] = tested(bgodfrey, "serial correlation", serial or "add lags or use vce='hac'")
    checks["Jarque-Bera"] = tested(normality, "non-normal residuals", "prediction intervals rely on normality")
    checks["Cook's distance"] = partial(_cooks_distance, fit)
    if fit.estimates.spec.response == "count":
        return checks | {"Pearson": tested(gof, "overdispersion", f"try nbreg, or {robust}")}
    calibration = tested(gof, "probabilities that miss the observed shares", "try other terms or another link")
    return checks | {"Hosmer-Lemeshow": calibration, "ROC area": partial(_roc_area, fit)}


def _test_check(test: Test, alpha: float, subject: str, advice: str) -> _Check:
    flagged = test.p_value < alpha
    reading = f"evidence of {subject}; {advice}." if flagged else f"no evidence of {subject}."
    return _Check(test.statistic, test.p_value, flagged, reading)


def _is_in_time_order(fit: Fit) -> bool:
    """A cross section is often sorted, by the response or by group, which would look like serial correlation."""
    design = fit.estimates.design
    return bool(design.time_spec.variables) or design.has_lags or fit.estimates.errors.kind == "hac"


def _collinearity(fit: Fit) -> _Check:
    factors = vif(fit)
    most = float(factors.iloc[0])
    if most <= 10:
        return _Check(most, math.nan, False, "no factor is above 10.")
    if set(high := factors.index[factors > 10]) <= (related := _sharing_a_variable(fit.estimates.design)):
        return _Check(most, math.nan, False, "above 10 only in powers and products, where centring may lower it.")
    name = next(name for name in high if name not in related)
    reading = f"{name} is nearly a combination of the other columns, so its coefficient is imprecise."
    return _Check(float(factors[name]), math.nan, True, reading)


def _durbin_watson(fit: Fit) -> _Check:
    d = float(dwatson(fit))
    # Without serial correlation, d is about normal with mean 2 and variance 4 / N.
    flagged = abs(d - 2) > 4 / math.sqrt(fit.estimates.statistics.nobs)
    reading = f"successive residuals tend to {'agree' if d < 2 else 'alternate'} in sign."
    return _Check(d, math.nan, flagged, reading if flagged else "near 2, as if successive residuals are unrelated.")


def _cooks_distance(fit: Fit) -> _Check:
    check(fit, "influence()", has_covariance, has_curvature)
    by_row = measures(fit.estimates, fit.estimation_sample, fit.optimum)

    def summary(block: Block) -> tuple[float, int]:
        distances = np.nan_to_num(by_row(block)[COLUMNS.index("cooks_d")])
        return float(distances.max()), int((distances > 1).sum())

    most, rows = fit.optimum.rows.reduce(summary, lambda a, b: (max(a[0], b[0]), a[1] + b[1]))
    reading = f"above 1 in {counted(rows, 'row')}, on which the estimates depend strongly; see influence()."
    return _Check(most, math.nan, rows > 0, reading if rows else "no row is above 1.")


def _roc_area(fit: Fit) -> _Check:
    area = roc(fit).auc
    reading = f"an event has the higher probability in {area:.0%} of its pairs with a non-event."
    return _Check(area, math.nan, area < 0.6, reading)


def _sharing_a_variable(design: DesignSpec) -> set[str]:
    """The columns of terms that share a variable with another term, as x and its square do."""
    info, regressors = design.info, without_lags(design)[0].regressors
    used = {subterm.term: columns_used(regressors[f.name] for f in subterm.factors) for subterm in info.subterms}
    counts = Counter(name for names in used.values() for name in names)
    shared = (term for term, names in used.items() if any(counts[name] > 1 for name in names))
    return {info.names[column] for term in shared for column in info.terms[term]}
