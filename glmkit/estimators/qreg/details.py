"""A fitted quantile regression: its losses, its header, and its predictor at several quantiles."""

from collections.abc import Hashable
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from glmkit.arrays import Array
from glmkit.core.estimates import Estimates
from glmkit.design.blocks import Block, Jacobian, Stacked
from glmkit.report.elements import Beside, Element, Facts
from glmkit.report.explanation import Regimes
from glmkit.report.numbers import count, fixed, general
from glmkit.results.details import Details
from glmkit.results.fit import Fit
from glmkit.results.requirements import attribute
from glmkit.saving.vocabulary import save_as
from glmkit.solvers.contract import Predictor


@dataclass(frozen=True)
class Quantiles(Predictor):
    """A linear predictor for each of `count` quantiles, which is itself the prediction."""

    count: int

    def linearise(self, block: Block, theta: Array) -> tuple[Array, Jacobian]:
        return block.dot(theta.reshape(self.count, -1).T), Stacked(block, self.count)

    def mean(self, eta: Array, block: Block) -> tuple[Array, Array]:
        return eta, np.broadcast_to(np.eye(self.count)[:, :, None], (self.count, *eta.shape))


@dataclass(frozen=True, eq=False)
class QuantileDetails(Details):
    """The least sum of check losses at the `quantile`, and that of the best constant, which is `constant`."""

    quantile: float
    objective: float
    null_objective: float
    constant: float = field(repr=False)

    def meanings(self, estimates: Estimates) -> list[str]:
        return [f"The coefficients are of the {self.quantile:g} quantile."]

    def header(self, estimates: Estimates) -> list[Element]:
        statistics = estimates.statistics
        left = [
            estimates.spec.title,
            f"  Raw sum of deviations {general(self.null_objective):>8} (about {general(self.constant, 10)})",
            f"  Min sum of deviations {general(self.objective):>8}",
        ]
        nobs, share = ("Number of obs", count(statistics.nobs)), ("Pseudo R2", fixed(statistics.prsquared, 4))
        return [Beside(Facts(left), Facts([nobs, "", share], 14, 11))]

    def left_side(self, estimates: Estimates, equation: Hashable) -> str:
        return f"Q{self.quantile:g}({estimates.design.response.name})"

    def regimes(self, estimates: Estimates) -> Regimes:
        return Regimes({}, {}, {}, {None: _in_words(self.quantile)})


@dataclass(frozen=True, eq=False)
class SeveralQuantilesDetails(Details):
    """The least sum of check losses at each quantile, and that of the best constant."""

    losses: Array = field(repr=False)
    null_losses: Array = field(repr=False)

    default_plot = "quantiles"

    @attribute()
    def quantile(self, fit: Fit) -> list[Hashable]:
        """The quantiles, in the order given."""
        return list(fit.estimates.equations)

    @attribute()
    def objective(self, fit: Fit) -> pd.Series:
        """The least sum of check losses at each quantile."""
        return _by_quantile(fit, self.losses, "objective")

    @attribute()
    def null_objective(self, fit: Fit) -> pd.Series:
        """The same for a constant alone."""
        return _by_quantile(fit, self.null_losses, "null_objective")

    @attribute()
    def prsquared(self, fit: Fit) -> pd.Series:
        """The share of the constant's loss that the regressors remove, at each quantile."""
        return _by_quantile(fit, 1 - self.losses / self.null_losses, "prsquared")

    def header(self, estimates: Estimates) -> list[Element]:
        shares = zip(estimates.equations, 1 - self.losses / self.null_losses, strict=True)
        facts = [(f"{quantile:g} Pseudo R2", fixed(share, 4)) for quantile, share in shares]
        width = max(len(name) for name, _ in facts) + 1
        right = Facts([("Number of obs", count(estimates.statistics.nobs)), *facts], max(width, 14), 11)
        return [Beside(Facts([estimates.spec.title]), right)]

    def left_side(self, estimates: Estimates, equation: Hashable) -> str:
        return f"Q{equation:g}({estimates.design.response.name})"

    def regimes(self, estimates: Estimates) -> Regimes:
        return Regimes({}, {}, {}, {quantile: _in_words(quantile) for quantile in estimates.equations})


def _by_quantile(fit: Fit, values: Array, name: str) -> pd.Series:
    return pd.Series(values, pd.Index(fit.estimates.equations, name="quantile"), name=name, copy=True)


def _in_words(quantile: Hashable) -> str:
    return "the median" if quantile == 0.5 else f"the {quantile:g} quantile"


save_as("qreg details", QuantileDetails, "quantile objective null_objective constant")
save_as("qreg details at several quantiles", SeveralQuantilesDetails, "losses null_losses")
save_as("quantiles predictor", Quantiles, "count")
