"""The base outcome of a multinomial logit, and its place in the table."""

from collections.abc import Hashable
from dataclasses import dataclass

from glmkit.core.estimates import Estimates
from glmkit.families.multinomial import Multinomial
from glmkit.report.captions import level_text
from glmkit.report.elements import Cell, Row
from glmkit.results.details import Details
from glmkit.saving.vocabulary import save_as
from glmkit.solvers.separation import Direction


@dataclass(frozen=True)
class MultinomialDetails(Details):
    """The outcome that the others are compared with."""

    base: Hashable

    def sections(self, estimates: Estimates, equations: list[list[Row]], eform: bool, level: float) -> list[list[Row]]:
        position = estimates.spec.outcomes.index(self.base)
        base = Row(level_text(self.base), [Cell("(base outcome)", 2, -6)], "equation")
        return [*equations[:position], [base], *equations[position:]]

    def left_side(self, estimates: Estimates, equation: Hashable) -> str:
        return f"log(Pr({level_text(equation)}) / Pr({level_text(self.base)}))"


save_as("mlogit details", MultinomialDetails, "base")
save_as("multinomial predictor", Multinomial, "outcomes base limits free")
save_as("direction", Direction, "change units")
