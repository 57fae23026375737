"""A fitted multinomial logit: a probability for each outcome, and a block of the table for each."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from scipy import special

from glmkit.arrays import Array
from glmkit.core.estimates import Estimates
from glmkit.design.blocks import Block
from glmkit.design.rows import Rows
from glmkit.estimators.classes import Classifier
from glmkit.families.multinomial import Multinomial
from glmkit.inference import prediction
from glmkit.inference.distributions import critical_value
from glmkit.report.captions import level_text
from glmkit.report.elements import Cell, Element, Notes, Row


class MultinomialResult(Classifier):
    """A fitted multinomial logit. Fitted values and residuals are frames, with a column for each outcome."""

    _level_names = ("outcome", "term")

    @property
    def _outcomes(self) -> list[Any]:
        return list(self.estimates.design.response.levels or [])

    @property
    def _multinomial(self) -> Multinomial:
        assert isinstance(self.estimates.predictor, Multinomial)
        return self.estimates.predictor

    def _kinds(self) -> tuple[str, ...]:
        return ("mean", "link", "class")

    def _classes(self) -> tuple[list[Any], Callable[[Block], Array]]:
        probabilities = partial(self._multinomial.probabilities, self.estimates.theta)
        return self._outcomes, lambda block: probabilities(block).argmax(axis=0).astype(float)

    def _columns_of(self, kind: str) -> list[Any]:
        return [self._outcomes[k] for k in self._multinomial.others] if kind == "link" else self._outcomes

    def _points(self, rows: Rows, kind: str) -> Any:
        if kind == "mean":
            return rows.map(partial(self._multinomial.probabilities, self.estimates.theta), self._outcomes)
        if kind == "link":
            return rows.map(partial(_log_odds, self.estimates), self._columns_of(kind))
        return super()._points(rows, kind)

    def _intervals(self, rows: Rows, kind: str, noise: float, level: float) -> Any:
        if kind == "class":
            return super()._intervals(rows, kind, noise, level)
        names = [(column, outcome) for column in prediction.INTERVAL_COLUMNS for outcome in self._columns_of(kind)]
        return rows.map(partial(_interval, self.estimates, kind, level), names)

    @property
    def resid(self) -> Any:
        """1 for the outcome that happened and 0 for the others, less their probabilities."""
        model, theta = self._multinomial, self.estimates.theta

        def residuals(block: Block) -> Array:
            return np.asarray((block.y == np.arange(model.outcomes)[:, None]) - model.probabilities(theta, block))

        return self._data("resid")[1].rows.map(residuals, self._outcomes)

    def _by_row(self) -> dict[str, Any]:
        fitted = self.fittedvalues
        return {f"fitted_{level_text(outcome)}": fitted[outcome] for outcome in self._outcomes}

    def _sections(self, sections: list[list[Row]], eform: bool, level: float) -> list[list[Row]]:
        base, position = Row(level_text(self.base), [Cell("(base outcome)", 2, -6)], "equation"), self._multinomial.base
        return [*sections[:position], [base], *sections[position:]]

    def _eform_title(self) -> str:
        return "RRR"

    def _footer(self, eform: bool) -> list[Element]:
        note = Notes(["Note: _cons estimates baseline relative risk for each outcome."])
        return [note] if eform and self.estimates.design.info.has_intercept else []

    def _left_side(self, equation: Any) -> str:
        return f"log(Pr({level_text(equation)}) / Pr({level_text(self.base)}))"


def _log_odds(estimates: Estimates, block: Block) -> Array:
    """Each outcome's log odds against the base, or NaN where either of the two is ruled out."""
    model = estimates.predictor
    assert isinstance(model, Multinomial)
    possible = model.possible(block)
    return np.where(possible[model.others] & possible[model.base], prediction.point(estimates, "link", block), np.nan)


def _interval(estimates: Estimates, kind: str, level: float, block: Block) -> Array:
    """A probability's interval is made on its logit, so that it stays between 0 and 1."""
    eta, jacobian = estimates.predictor.linearise(block, estimates.theta)
    z = critical_value(level, None)
    if kind == "link":
        eta = _log_odds(estimates, block)
        variances = estimates.variances(lambda matrix: np.einsum("kkn->kn", jacobian.quadratic(matrix)))
        error = np.where(np.isnan(eta), np.nan, np.sqrt(variances))
        return np.concatenate([eta, error, eta - z * error, eta + z * error])
    p, slopes = estimates.predictor.mean(eta, block)
    variances = estimates.variances(lambda v: np.einsum("mkn,kjn,mjn->mn", slopes, jacobian.quadratic(v), slopes))
    error = np.sqrt(variances)
    margin = z * error / np.maximum(p * (1 - p), 1e-300)
    return np.concatenate([p, error, *(special.expit(special.logit(p) + way * margin) for way in (-1, 1))])
