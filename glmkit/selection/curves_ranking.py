"""Fitted curves in order of AIC, and their table."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import pandas as pd

from glmkit.core.keywords import checks_arguments
from glmkit.errors import DataError, listing
from glmkit.plots.canvas import Axes
from glmkit.plots.curves import plot_curves
from glmkit.report.elements import Facts, Grid, Notes, Row
from glmkit.report.numbers import count, fixed
from glmkit.report.report import Report
from glmkit.report.text import width
from glmkit.results.result import Result

# Below this share of the total sum of squares, what is left is rounding and says nothing of the form.
_EXACT = 1e-24
_FIGURES = ["equation", "rsquared", "aic", "delta_aic", "bic"]


class Candidate(NamedTuple):
    """A form under one kind of error, with its fit or else the reason that it has none.

    `turn` says where its curve turns back with no data to show it.
    """

    form: str
    error: str
    fit: Any
    reason: str = ""
    turn: str = ""

    @property
    def name(self) -> str:
        return self.form if self.error == "additive" else f"{self.form} ({self.error})"

    @property
    def rank(self) -> tuple[int, float]:
        """Exact fits come first, the simplest of them first, and forms that were ruled out come last."""
        if self.fit is None:
            return 2, 0
        return (0, len(self.fit.params)) if self.fit.ssr <= _EXACT * self.fit.tss else (1, self.fit.aic)

    @property
    def rsquared(self) -> float:
        """On the scale of y, whatever the scale of the fit."""
        return float(self.fit.rsquared if self.error == "additive" else self.fit.rsquared_original)


@dataclass(frozen=True, repr=False)
class Ranking:
    """What `curves` returns. It prints as a table, with the best form first."""

    _candidates: Sequence[Candidate]
    _notes: Sequence[str]

    @classmethod
    def of(cls, candidates: Sequence[Candidate], notes: Sequence[str]) -> "Ranking":
        """The ranking of some candidates, of which at least one must have a fit."""
        if all(candidate.fit is None for candidate in candidates):
            raise DataError(" ".join(["No form could be fitted.", *_exclusions(candidates)]))
        return cls(sorted(candidates, key=lambda candidate: candidate.rank), notes)

    @property
    def fits(self) -> dict[str, Result]:
        """Each form's result, best first, under a name such as "power" or "power (multiplicative)"."""
        return {candidate.name: candidate.fit for candidate in self._candidates if candidate.fit is not None}

    @property
    def best(self) -> Result:
        """The result of the first form."""
        return next(iter(self.fits.values()))

    @property
    def table(self) -> pd.DataFrame:
        """A row for each form and kind of error. One that was ruled out has a `reason` and no figures."""
        rows = [[each.form, each.error, *self._figures(each, 7), each.reason] for each in self._candidates]
        names = pd.Index([each.name for each in self._candidates], name="name")
        return pd.DataFrame(rows, names, ["form", "error", *_FIGURES, "reason"])

    def _figures(self, candidate: Candidate, digits: int) -> list[Any]:
        if (fit := candidate.fit) is None:
            return [math.nan] * len(_FIGURES)
        delta = 0.0 if candidate.rank[0] == 0 else fit.aic - self.best.estimates.statistics.aic
        return [str(fit.equation(digits)), candidate.rsquared, fit.aic, delta, fit.bic]

    @checks_arguments
    def summary(self, digits: int = 6) -> Report:
        """The table, with `digits` significant digits in its equations."""
        fitted = [(each, self._figures(each, digits)) for each in self._candidates if each.fit is not None]
        longest = max(width(figures[0]) for _, figures in fitted)

        def padded(text: str) -> str:
            # Cells are aligned on the right, so equal widths align the equations on the left.
            return text + " " * (longest - width(text))

        rows = [
            Row(each.form, [each.error, fixed(rsquared, 4), fixed(aic, 2), fixed(delta, 2), padded(equation)])
            for each, (equation, rsquared, aic, delta, _) in fitted
        ]
        head = Row("Form", ["Error", "R-squared", "AIC", "Delta", padded("Equation")])
        y = self.best.estimates.design.response.name
        turns = [f"{each.name} {each.turn}." for each, _ in fitted if each.turn]
        notes = [*self._notes, f"R-squared and AIC are on the scale of {y}.", *turns, *_exclusions(self._candidates)]
        return Report(
            [
                Facts(["Curve estimation", ("Number of obs", count(self.best.estimates.statistics.nobs))]),
                Grid([15, 11, 11, 9, longest + 3], [head], [rows]),
                Notes([f"Note: {note}" for note in notes]),
            ]
        )

    @checks_arguments
    def plot(self, ax: Axes | None = None, top: int = 4, xscale: str = "linear") -> Axes:
        """Draw the data and the `top` curves on matplotlib's axes `ax`, or on new ones, and return them."""
        return plot_curves(self.fits, ax, top, xscale)

    def __repr__(self) -> str:
        return repr(self.summary())

    def _repr_html_(self) -> str:
        return self.summary().to_html()


def _exclusions(candidates: Sequence[Candidate]) -> list[str]:
    """A sentence for each reason that rules forms out."""
    by_reason: dict[str, list[str]] = {}
    for candidate in candidates:
        if candidate.fit is None:
            by_reason.setdefault(candidate.reason, []).append(candidate.name)
    return [f"{listing(names, most=3)} ruled out. {reason}" for reason, names in by_reason.items()]
