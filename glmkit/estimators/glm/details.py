"""A fitted generalised linear model: its residuals, its classes, and the table of the command that was used."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from glmkit.arrays import Array
from glmkit.core.estimates import CovarianceInfo
from glmkit.data.sources import Source
from glmkit.design.blocks import Block
from glmkit.design.sample import Sample
from glmkit.design.spec import DesignSpec
from glmkit.estimators.classes import Classifier
from glmkit.estimators.glm import table
from glmkit.estimators.glm.choices import FAMILIES, likelihood_named
from glmkit.estimators.glm.measures import pearson_squares
from glmkit.estimators.glm.solving import penalised
from glmkit.families.distributions import Binomial, Likelihood
from glmkit.families.links import Linked
from glmkit.inference import prediction
from glmkit.report import headers
from glmkit.report.captions import event_text
from glmkit.report.elements import Element, Notes, Row
from glmkit.solvers.contract import Optimum
from glmkit.solvers.newton import Criterion

# What exp(b) is, and what exp(_cons) is the baseline of, by link and by whether the response is binomial.
_RATIOS = {
    ("logit", True): ("Odds ratio", "odds"),
    ("log", True): ("Risk ratio", "risk"),
    ("log", False): ("IRR", "incidence rate"),
}


class GeneralisedResult(Classifier):
    """A fitted generalised linear model."""

    @property
    def resid_response(self) -> Any:
        """The same as `resid`."""
        return self.resid

    @property
    def resid_pearson(self) -> Any:
        """The residuals over their standard deviations at dispersion 1. Their squares add up to `pearson_chi2`."""
        return self._signed_roots(pearson_squares, "resid_pearson")

    @property
    def resid_deviance(self) -> Any:
        """The signed roots of each row's share of the `deviance`."""
        return self._signed_roots(_deviances, "resid_deviance")

    def _signed_roots(self, squares: Callable[[Likelihood, Array, Block], Array], name: str) -> Any:
        estimates, likelihood = self.estimates, self._likelihood

        def roots(block: Block) -> Array:
            eta = estimates.predictor.linearise(block, estimates.theta)[0]
            size = np.sqrt(np.maximum(block.weigh(squares(likelihood, eta, block)), 0.0))
            return np.asarray(np.copysign(size, block.y - estimates.predictor.mean(eta, block)[0]))

        return self._data(name)[1].rows.map(roots, name)

    def _by_row(self) -> dict[str, Any]:
        return {**super()._by_row(), "resid_pearson": self.resid_pearson, "resid_deviance": self.resid_deviance}

    @property
    def _likelihood(self) -> Likelihood:
        """With any alpha fixed at its estimate."""
        statistics, predictor = self.estimates.statistics, self.estimates.predictor
        assert isinstance(predictor, Linked)
        name = "poisson" if statistics.get("alpha") == 0 else statistics["family"]
        family = likelihood_named(name, "log", statistics.get("alpha") or None, statistics.get("var_power")).family
        return Likelihood(family, predictor.link)

    def _criterion(self, optimum: Optimum) -> Criterion:
        firth = self.estimates.statistics.get("firth")
        return penalised(optimum.rows, self._likelihood) if firth else super()._criterion(optimum)

    def _one_residual(self, purpose: str) -> tuple[Sample, Optimum]:
        """Influence takes alpha as known, as R does."""
        (sample, optimum), estimates, likelihood = super()._one_residual(purpose), self.estimates, self._likelihood
        if "alpha_se" not in estimates.statistics:
            return sample, optimum
        plain = Optimum(optimum.rows, estimates.predictor, likelihood, estimates.theta, estimates.covariance)
        return sample, replace(plain, expected=likelihood.expected)

    @property
    def _is_binomial(self) -> bool:
        return isinstance(FAMILIES[self.family], Binomial)

    def _kinds(self) -> tuple[str, ...]:
        return (*super()._kinds(), "class") if self._is_binomial else super()._kinds()

    def _classes(self) -> tuple[list[Any], Callable[[Block], Array]]:
        levels = list(self.estimates.design.response.levels or [0, 1])
        ordered = sorted(levels, key=lambda level: level == self.estimates.statistics.get("event", 1))
        return ordered, partial(_likelier, self.estimates)

    def _recipe_for(self, source: Source) -> DesignSpec:
        """Without the trials, a prediction is for one trial."""
        design = self.estimates.design
        if "trials" not in design.auxiliary or all(map(source.has, design.columns_of_role("trials"))):
            return design
        return replace(design, auxiliary={role: side for role, side in design.auxiliary.items() if role != "trials"})

    def _header(self) -> list[Element]:
        if self.model == "glm":
            return table.glm_header(self.estimates, self._likelihood)
        return [headers.likelihood(self.estimates, ["Dispersion: mean"] if self.model == "nbreg" else [])]

    def _errors(self) -> CovarianceInfo:
        errors = self.estimates.errors
        if self.model != "glm" or not errors.model_based:
            return errors
        return errors._replace(heading="EIM" if errors.kind == "eim" else "OIM")

    def _sections(self, sections: list[list[Row]], eform: bool, level: float) -> list[list[Row]]:
        alphas = table.alpha_sections(self.estimates, level) if "alpha_se" in self.estimates.statistics else []
        return [sections[0] + table.fixed_rows(self.estimates), *alphas]

    @property
    def _ratio(self) -> tuple[str, str] | None:
        counts = self._is_binomial or self.family in ("poisson", "quasipoisson", "negative_binomial")
        return _RATIOS.get((self.link, self._is_binomial)) if counts else None

    def _eform_title(self) -> str:
        return self._ratio[0] if self._ratio else super()._eform_title()

    def _footer(self, eform: bool) -> list[Element]:
        estimates, footer = self.estimates, list[Element]()
        if eform and self._ratio and estimates.design.info.has_intercept:
            footer.append(Notes([f"Note: _cons estimates baseline {self._ratio[1]}."]))
        if "chibar2" in estimates.statistics and estimates.errors.model_based:
            footer.append(table.alpha_test(estimates))
        return footer

    def _left_side(self, equation: Any) -> str:
        name, link = event_text(self.estimates.design.response.name, self.estimates.statistics), self._likelihood.link
        mean = f"Pr({name})" if self._is_binomial else f"E({name})"
        return f"{link.name}({mean})" if link.dimensionless else link.formula.format(u=mean)

    def _fixed_terms(self) -> str:
        return "".join(f" + {row.stub.replace('ln(', 'log(')}" for row in table.fixed_rows(self.estimates))


def _deviances(likelihood: Likelihood, eta: Array, block: Block) -> Array:
    family = likelihood.family
    return np.asarray(2 * (family.saturated(block) - family.derivatives(likelihood.link, eta, block, False).value))


def _likelier(estimates: Any, block: Block) -> Array:
    return np.asarray(prediction.point(estimates, "mean", block) >= block.auxiliary.get("trials", 1.0) / 2, float)
