"""The diagnostics of a model for events: Stata's `estat classification`, `lroc` and `estat gof`."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from glmkit.errors import GlmkitError, real_number, whole_number
from glmkit.inference.classification import BINOMIAL, Tally, confusion, predicts_probability
from glmkit.inference.hypotheses import Statistic
from glmkit.report.elements import Facts, Grid, Row
from glmkit.report.numbers import count, fixed, general
from glmkit.report.outputs import Test
from glmkit.report.report import Report
from glmkit.results.hypotheses import Hypotheses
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


class Binary(Hypotheses):
    """Counts are weighted, and a row with `trials=` stands for that many outcomes."""

    @property
    def _is_binary(self) -> bool:
        """Whether the mean is the probability of an event. A model that names no family is known by its link."""
        found = self.estimates.statistics
        if found.get("family", "binomial") not in BINOMIAL or self._is_least_squares or self._has_outcomes:
            return False
        if "family" not in found and not predicts_probability(self._data("A diagnostic")[1]):
            return False
        if "trials" in self.estimates.design.auxiliary:
            return True
        # A proportion under weights is a count of events in that many trials.
        if "family" in found and found.get("weight_type") in ("importance", "frequency"):
            return True
        return not self._data("A diagnostic")[1].rows.reduce(lambda block: bool((block.y * (1 - block.y)).any()))

    def _events(self, purpose: str) -> Optimum:
        optimum = self._data(purpose)[1]
        if not self._is_binary:
            raise GlmkitError(
                f"{purpose} is for a model of the probability of one event, such as logit, and this {self.model} "
                "fit is not one. Use diagnose() for the checks that apply."
            )
        return optimum

    def classification(self, cutoff: float = 0.5) -> Classification:
        """Predict an event where its probability is at least `cutoff`, and count how often that is right."""
        if not 0 <= real_number("cutoff", cutoff) <= 1:
            raise GlmkitError(f"cutoff is a probability, from 0 to 1, not {cutoff!r}.")
        counts = confusion(self._events("classification()"), cutoff)
        with np.errstate(invalid="ignore"):
            right = counts.diagonal()
            shares = np.r_[right.sum() / counts.sum(), right / counts.sum(axis=0), right / counts.sum(axis=1)].tolist()
        lines = zip(["+", "-", "Total"], [*counts, counts.sum(axis=0)], strict=True)
        rows = [Row(stub, [general(value, 10) for value in (*line, line.sum())]) for stub, line in lines]
        grid = Grid((11, 14, 13), [Row("Classified", ["D", "~D", "Total"])], [rows[:2], rows[2:]], framed=False)
        percents = [(label, f"{fixed(100 * share, 2)}%") for label, share in zip(_SHARES, shares, strict=True)]
        rule = f"Classified + if predicted Pr(D) >= {general(cutoff)}"
        elements = (
            Facts([f"{self.estimates.title} for {self._response}"]),
            grid,
            Facts([rule, *percents[1:], percents[0]]),
        )
        table = pd.DataFrame(counts, pd.Index([True, False], name="predicted"), pd.Index([True, False], name="true"))
        accuracy, sensitivity, specificity, positive, negative = shares
        return Classification(elements, accuracy, sensitivity, specificity, positive, negative, table)

    def roc(self) -> Roc:
        """The ROC curve and the area under it, `auc`."""
        tally = Tally.of(self._events("roc()"), "roc()")
        area = tally.area()
        facts = Facts([("Number of observations", count(self.nobs)), ("Area under ROC curve", fixed(area, 4))], 23, 9)
        return Roc([Facts([f"{self.estimates.title} for {self._response}"]), facts], area, pd.DataFrame(tally.curve()))

    def gof(self, groups: int | None = 10) -> Test:
        """The Hosmer-Lemeshow test over quantiles of the probability; with None, Pearson's over covariate patterns.

        After a Poisson model it is Pearson's test over the rows, with the deviance beside it.
        """
        found, heading = self.estimates.statistics, f"Goodness-of-fit test after {self.model}"
        if found.get("weight_type") in ("probability", "analytic"):
            raise GlmkitError(f"gof() compares counts, which {found['weight_type']} weights are not. Fit without them.")
        if found.get("family") == "poisson":
            if groups is not None and whole_number("groups", groups, least=3) != 10:
                raise GlmkitError("groups= is for binary models. After a Poisson model, call gof() without it.")
            deviance, pearson = (Statistic(found[name], found["df_resid"]) for name in ("deviance", "pearson_chi2"))
            first = [
                (f"Deviance chi2({deviance.df})", fixed(deviance.value, 2)),
                ("Prob > chi2", fixed(deviance.p_value, 4)),
            ]
            return Test.of(pearson, [heading], "Pearson ", first=first)
        optimum = self._events("gof()")
        tally = Tally.of(optimum, "gof()")
        if groups is None:
            test, name, cells = tally.pearson(len(optimum.theta)), "Pearson ", "covariate patterns"
        else:
            tally = tally.grouped(whole_number("groups", groups, least=3))
            test, name, cells = tally.pearson(2), "Hosmer-Lemeshow ", "groups"
        first = [("Number of observations", count(self.nobs)), (f"Number of {cells}", count(len(tally.events)))]
        return Test.of(test, [heading, f"Variable: {self._response}"], name, first=first)


_SHARES = (
    "Correctly classified",
    "Sensitivity                  Pr( +| D)",
    "Specificity                  Pr( -|~D)",
    "Positive predictive value    Pr( D| +)",
    "Negative predictive value    Pr(~D| -)",
)
