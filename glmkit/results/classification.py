"""The diagnostics of a model for events: Stata's `estat classification`, `lroc` and `estat gof`.

Counts are weighted, and a row with `trials=` counts as that many outcomes.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from glmkit.errors import GlmkitError, real_number, whole_number
from glmkit.inference.classification import Tally, confusion, is_fraction
from glmkit.inference.hypotheses import Statistic
from glmkit.report.elements import Facts, Grid, Row
from glmkit.report.numbers import count, fixed, general
from glmkit.report.outputs import Test
from glmkit.report.report import Report
from glmkit.results.fit import Fit
from glmkit.results.requirements import has_rows, requires
from glmkit.solvers.contract import Optimum


@dataclass(frozen=True, repr=False, eq=False)
class Classification(Report):
    """Shares from 0 to 1, and the `table` of counts by predicted and true outcome."""

    accuracy: float
    sensitivity: float
    specificity: float
    positive_predictive_value: float
    negative_predictive_value: float
    table: pd.DataFrame


@dataclass(frozen=True, repr=False, eq=False)
class Roc(Report):
    """The area under the `curve`, which has the `sensitivity` and `specificity` at each `cutoff`."""

    auc: float
    curve: pd.DataFrame


_NOT_BINARY = (
    "{name} is for a model of the probability of one event, such as logit, and this {model} fit is not one. "
    "Use diagnose() for the checks that apply."
)


def _is_binomial(fit: Fit) -> str | None:
    return None if fit.estimates.spec.response == "binomial" else _NOT_BINARY


def _has_expected_counts(fit: Fit) -> str | None:
    return None if _count_tests(fit) else _is_binomial(fit)


def _count_tests(fit: Fit) -> list[Statistic]:
    """The deviance and Pearson tests, if the model is a Poisson regression."""
    statistics = fit.estimates.statistics
    if fit.estimates.spec.distribution != "poisson" or statistics.deviance is None or statistics.pearson_chi2 is None:
        return []
    return [Statistic(value, int(statistics.df_resid)) for value in (statistics.deviance, statistics.pearson_chi2)]


def _binary_optimum(fit: Fit, name: str) -> Optimum:
    """The optimum, unless the response is a fraction of no known number of trials."""
    # Under these weights, a proportion is a count of events in that many trials.
    is_counted = fit.estimates.statistics.weight_type in ("importance", "frequency")
    if not is_counted and fit.optimum.rows.reduce(is_fraction):
        raise GlmkitError(_NOT_BINARY.format(name=name, model=fit.estimates.model))
    return fit.optimum


@requires(_is_binomial, has_rows)
def classification(fit: Fit, cutoff: float = 0.5) -> Classification:
    """Predict an event where its probability is at least `cutoff`, and count how often that is right."""
    if not 0 <= real_number("cutoff", cutoff) <= 1:
        raise GlmkitError(f"cutoff is a probability, from 0 to 1, not {cutoff!r}.")
    counts = confusion(_binary_optimum(fit, "classification()"), cutoff)
    with np.errstate(invalid="ignore"):
        right = counts.diagonal()
        shares = np.r_[right.sum() / counts.sum(), right / counts.sum(axis=0), right / counts.sum(axis=1)].tolist()
    lines = zip(["+", "-", "Total"], [*counts, counts.sum(axis=0)], strict=True)
    rows = [Row(stub, [general(value, 10) for value in (*line, line.sum())]) for stub, line in lines]
    grid = Grid((11, 14, 13), [Row("Classified", ["D", "~D", "Total"])], [rows[:2], rows[2:]], framed=False)
    percents = [(label, f"{fixed(100 * share, 2)}%") for label, share in zip(_SHARES, shares, strict=True)]
    rule = f"Classified + if predicted Pr(D) >= {general(cutoff)}"
    elements = (_title(fit), grid, Facts([rule, *percents[1:], percents[0]]))
    table = pd.DataFrame(counts, pd.Index([True, False], name="predicted"), pd.Index([True, False], name="true"))
    accuracy, sensitivity, specificity, positive, negative = shares
    return Classification(elements, accuracy, sensitivity, specificity, positive, negative, table)


@requires(_is_binomial, has_rows)
def roc(fit: Fit) -> Roc:
    """The ROC curve and the area under it, `auc`."""
    tally = Tally.of(_binary_optimum(fit, "roc()"), "roc()")
    area = tally.area()
    facts = Facts([_observations(fit), ("Area under ROC curve", fixed(area, 4))], 23, 9)
    return Roc([_title(fit), facts], area, pd.DataFrame(tally.curve()))


@requires(_has_expected_counts, has_rows)
def gof(fit: Fit, groups: int | None = 10) -> Test:
    """The Hosmer-Lemeshow test over quantiles of the probability; with None, Pearson's over covariate patterns.

    After a Poisson model it is Pearson's test over the rows, with the deviance beside it.
    """
    heading = f"Goodness-of-fit test after {fit.estimates.model}"
    if (weight_type := fit.estimates.statistics.weight_type) in ("probability", "analytic"):
        raise GlmkitError(f"gof() compares counts, which {weight_type} weights are not. Fit without them.")
    if tests := _count_tests(fit):
        if groups is not None and whole_number("groups", groups, least=3) != 10:
            raise GlmkitError("groups= is for binary models. After a Poisson model, call gof() without it.")
        deviance, pearson = tests
        label = f"Deviance chi2({deviance.df})"
        first = [(label, fixed(deviance.value, 2)), ("Prob > chi2", fixed(deviance.p_value, 4))]
        return Test.of(pearson, [heading], "Pearson ", first=first)
    optimum = _binary_optimum(fit, "gof()")
    tally = Tally.of(optimum, "gof()")
    if groups is None:
        test, name, cells = tally.pearson(optimum.rank), "Pearson ", "covariate patterns"
    else:
        tally = tally.grouped(whole_number("groups", groups, least=3))
        test, name, cells = tally.pearson(2), "Hosmer-Lemeshow ", "groups"
    first = [_observations(fit), (f"Number of {cells}", count(len(tally.events)))]
    return Test.of(test, [heading, f"Variable: {fit.response_title}"], name, first=first)


def _title(fit: Fit) -> Facts:
    return Facts([f"{fit.estimates.spec.title} for {fit.response_title}"])


def _observations(fit: Fit) -> tuple[str, str]:
    return "Number of observations", count(fit.estimates.statistics.nobs)


_SHARES = (
    "Correctly classified",
    "Sensitivity                  Pr( +| D)",
    "Specificity                  Pr( -|~D)",
    "Positive predictive value    Pr( D| +)",
    "Negative predictive value    Pr(~D| -)",
)
