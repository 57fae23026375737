"""What is particular to one kind of model, beside the estimates that every model has."""

import dataclasses
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar

import numpy as np
import pandas as pd

from glmkit.arrays import Array
from glmkit.core.estimates import Estimates
from glmkit.design.blocks import Block
from glmkit.design.projection import Indicators
from glmkit.design.sample import Sample
from glmkit.errors import GlmkitError, listing
from glmkit.inference import prediction, profile
from glmkit.inference.combinations import Combination
from glmkit.inference.wild import Draws
from glmkit.report import coefficients, equations, headers
from glmkit.report.captions import Caption, captions, level_text
from glmkit.report.elements import Element, Row
from glmkit.report.explanation import Regimes, Scale, usual_scale
from glmkit.solvers.contract import Optimum
from glmkit.solvers.newton import Criterion, SummedCriterion

if TYPE_CHECKING:
    from glmkit.results.fit import Fit


@dataclass(frozen=True, eq=False)
class Details:
    """A model derives a record from this one, and changes the parts of the table in which it differs.

    Each field is an attribute of the result, unless it is None or has `repr=False`. So is each method that takes a
    `Fit` and is marked with `requires` or `attribute`.
    """

    by_row: ClassVar[tuple[str, ...]] = ()
    """The attributes that `augment()` adds to the fitted values and the residuals."""
    default_plot: ClassVar[str | None] = None
    """The kind that `plot()` draws, if that is not the curve or the coefficients."""
    interval_methods: ClassVar[tuple[str, ...]] = ()
    """The further methods of `conf_int()`, which `intervals` computes."""

    def statistics(self) -> dict[str, object]:
        """The fields that users see."""
        shown = (field.name for field in dataclasses.fields(self) if field.repr)
        return {name: getattr(self, name) for name in shown if getattr(self, name) is not None}

    def header(self, estimates: Estimates) -> list[Element]:
        """What is printed above the coefficients."""
        return [headers.likelihood(estimates)]

    def captions(self, estimates: Estimates) -> Mapping[str, Caption]:
        """What the table calls each coefficient, in the order of its rows."""
        return captions(estimates.design)

    def sections(self, estimates: Estimates, equations: list[list[Row]], eform: bool, level: float) -> list[list[Row]]:
        """The body of the table, from the rows of each equation."""
        return [*equations, *coefficients.ancillary_sections(estimates, level)]

    def other_parameters(self, estimates: Estimates) -> dict[str, tuple[float, float]]:
        """The estimates that `gk.table` sets under the coefficients, each with its standard error."""
        pairs = zip(estimates.ancillary, estimates.ancillary_errors.tolist(), strict=True)
        return {each.name: (each.value, std_error) for each, std_error in pairs}

    def meanings(self, estimates: Estimates) -> list[str]:
        """Notes for `gk.table` on what the coefficients are of, which a summary says by its header or its footer."""
        sides = [f"{self.left_side(estimates, each)} under {level_text(each)}" for each in estimates.equations]
        return [f"The coefficients are of {listing(sides, most=3)}."] if sides else []

    def group_counts(self) -> dict[str, int]:
        """The number of groups in each of the model's own groupings, for the foot of `gk.table`."""
        return {}

    def conditioned_on(self, estimates: Estimates) -> Hashable:
        """What the likelihood is conditional on. Information criteria compare only where this is the same."""
        return None

    def footer(self, estimates: Estimates) -> list[Element]:
        """What is printed between the coefficients and the notes."""
        return []

    def further_tables(self, estimates: Estimates, level: float) -> list[Element]:
        """Other estimates with intervals, which are printed before the `footer`."""
        return []

    def predicting(self, estimates: Estimates, random: bool, with_noise: bool) -> Estimates:
        """The estimates that predict rows, with any `random` effects, and `with_noise` for new observations."""
        if not random:
            raise GlmkitError(f"random=False leaves out random effects, and this {estimates.model} model has none.")
        return estimates

    def interval(self, estimates: Estimates, kind: str, noise: float, level: float, block: Block) -> Array:
        """Each row's prediction, its standard error and its interval, from the estimates of `predicting`."""
        return prediction.interval(estimates, kind, noise, level, block)

    def comparable(self, estimates: Estimates, other: Estimates, details: "Details") -> tuple[Estimates, list[str]]:
        """The estimates with a likelihood that `lrtest` can compare with another fit's, and any notes on that."""
        return estimates, []

    def left_side(self, estimates: Estimates, equation: Hashable) -> str:
        """What a linear predictor equals."""
        return estimates.design.response.name

    def equation(self, estimates: Estimates, digits: int) -> str:
        """The fitted model as text, with a line for each equation."""
        sums = equations.linear_predictors(estimates, digits)
        return "\n".join(f"{self.left_side(estimates, equation)} = {text}" for equation, text in sums.items())

    def profile_intervals(self, estimates: Estimates, optimum: Optimum, level: float) -> Array:
        """The two ends for each coefficient."""
        return profile.likelihood_intervals(estimates, optimum, self.criterion(optimum), level)

    def criterion(self, optimum: Optimum) -> Criterion:
        """The log likelihood in theta, which profiles and likelihood ratios maximise under restrictions."""
        return SummedCriterion(optimum.rows, optimum.predictor, optimum.objective)

    def moved(self, optimum: Optimum) -> Optimum:
        """An optimum whose theta has been changed by constraints, with whatever else depends on theta."""
        return optimum

    def own_deviance_lost(self, estimates: Estimates) -> Callable[[Array], float] | None:
        """If `criterion` does not serve: twice the log likelihood that it costs to hold `theta @ gradients` at 0."""
        return None

    def intervals(self, fit: "Fit", method: str, level: float) -> pd.DataFrame:
        """The `lower` and `upper` ends by one of the `interval_methods`."""
        raise NotImplementedError

    def wild_p_value(
        self, fit: "Fit", restrictions: Sequence[Combination], indicators: tuple[Indicators, ...], draws: Draws
    ) -> float | None:
        """That of the wild cluster bootstrap, or None if the one for least squares suits the model."""
        return None

    def rivals(
        self, estimates: Estimates, sample: Sample | None, optimum: Optimum | None
    ) -> list[tuple[Estimates, Optimum | None]]:
        """Other fits that the data does not reject, if the covariance cannot express how they differ."""
        return []

    def excludes(self, estimates: Estimates, smaller: Estimates) -> bool:
        """Whether a model with fewer parameters is seen not to be a special case of this one."""
        return False

    def regimes(self, estimates: Estimates) -> Regimes:
        """The variables of the design that say where a coefficient holds, for `explain()`."""
        return Regimes({}, {}, {})

    def predicted(self, estimates: Estimates) -> str | None:
        """What `predict` and `margins` are of, if it is not the response."""
        return None

    def scale_of(self, estimates: Estimates, equation: Hashable) -> Scale:
        """What a linear predictor measures, in the words of `explain()`."""
        return usual_scale(estimates, equation)

    def marks(self) -> Array | pd.Index:
        """The values on the model's axis at which a plot breaks the curve."""
        return np.empty(0)
