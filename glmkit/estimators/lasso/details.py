"""A fitted lasso: the selected columns, and its header."""

from collections.abc import Hashable
from dataclasses import dataclass

import numpy as np

from glmkit.core.estimates import Estimates
from glmkit.estimators.glm.details import GLMDetails
from glmkit.estimators.shrinkage import PathDetails, header
from glmkit.report.elements import Beside, Element, Facts
from glmkit.report.numbers import count, fixed, general
from glmkit.results.fit import Fit
from glmkit.results.requirements import attribute
from glmkit.saving.vocabulary import save_as


@dataclass(frozen=True, eq=False)
class LassoDetails(PathDetails):
    """`cv` is the cross-validated mean deviance at the penalty, which for least squares is the mean squared error."""

    l1_ratio: float
    family: str
    cv: float | None = None

    @attribute()
    def selected(self, fit: Fit) -> list[str]:
        """The columns whose coefficients are not 0, besides the intercept."""
        return [name for name, value in fit.estimates.by_term.items() if name != "Intercept" and abs(value) > 0]

    def header(self, estimates: Estimates) -> list[Element]:
        statistics, slopes = estimates.statistics, estimates.standardised[~np.isnan(estimates.standardised)]
        facts = [("Penalty", general(self.penalty))]
        facts += [("L1 ratio", general(self.l1_ratio))] if self.l1_ratio < 1 else []
        facts.append(("Selected", f"{np.count_nonzero(slopes):,} of {len(slopes):,}"))
        if self.cv is not None:
            facts.append(("CV error" if self.family == "gaussian" else "CV deviance", general(self.cv)))
        if statistics.deviance is None or not statistics.null_deviance:
            return header(estimates, facts)
        explained = ("Deviance ratio", fixed(1 - statistics.deviance / statistics.null_deviance, 4))
        facts = [("Number of obs", count(statistics.nobs)), *facts, explained]
        return [Beside(Facts([estimates.spec.title]), Facts(facts, 16, 10))]

    def left_side(self, estimates: Estimates, equation: Hashable) -> str:
        if self.family == "gaussian":
            return super().left_side(estimates, equation)
        return GLMDetails(self.family, str(estimates.spec.link), event=estimates.spec.event).left_side(estimates, None)


save_as("lasso details", LassoDetails, "penalty path_params path_criteria l1_ratio family cv")
