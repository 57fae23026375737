"""How the figures of the table are written."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from glmkit.core.estimates import Coefficient
from glmkit.errors import GlmkitError
from glmkit.report import coefficients
from glmkit.report.elements import Cell
from glmkit.report.numbers import count, fixed
from glmkit.results.side_by_side.columns import Column

BELOW = {
    "std_error": "Standard errors in parentheses.",
    "statistic": "t or z statistics in parentheses.",
    "p_value": "p-values in parentheses.",
    "interval": "Confidence intervals in brackets{}.",
}
Pair = tuple[Cell, Cell]
BLANK = Cell(""), Cell("")


@dataclass(frozen=True)
class Style:
    """The options of `table` that apply to each cell."""

    thresholds: list[float]
    below: str | None
    digits: int | None
    eform: bool

    def number(self, value: float) -> str:
        if self.digits is not None or not math.isfinite(value) or value == 0:
            return fixed(value, self.digits or 0)
        magnitude = math.floor(math.log10(abs(value)))
        decimals = 2 - magnitude if magnitude < 0 else max(3 - magnitude, 1)
        return fixed(value, decimals) if -6 < magnitude < 8 else f"{value:.2e}"

    def statistic(self, value: object) -> str:
        if isinstance(value, bool | np.bool_):
            return "Yes" if value else "No"
        if isinstance(value, float | np.floating):
            return self.number(float(value))
        return count(int(value)) if isinstance(value, int | np.integer) else "" if value is None else str(value)

    def cells(self, column: Column) -> dict[Coefficient, Pair]:
        """Each coefficient's estimate, and what stands below it. Margins are never exponentiated."""
        figures = coefficients.exponentiated(column.figures) if self.eform and not column.title else column.figures
        absent = "(not estimable)" if column.title else "(omitted)"
        cells = {
            name: self._pair({kind: values[i] for kind, values in figures.items()}, absent)
            for i, name in enumerate(column.coefficients)
        }
        return cells | dict.fromkeys(column.terms.base_levels(column.coefficients), (Cell("(base)"), Cell("")))

    def parameter(self, value: float, std_error: float) -> Pair:
        """As in Stata, a parameter such as a variance has no test of 0, and is not exponentiated."""
        has_error = self.below == "std_error" and math.isfinite(std_error)
        return Cell(self.number(value)), Cell(f"({self.number(std_error)})" if has_error else "")

    def _pair(self, figures: Mapping[str, float], absent: str) -> Pair:
        if math.isnan(figures["estimate"]):
            return Cell(absent), Cell("")
        stars = "*" * sum(figures["p_value"] < threshold for threshold in self.thresholds)
        return Cell(self.number(figures["estimate"]), stars=stars), Cell(self._below(figures))

    def _below(self, figures: Mapping[str, float]) -> str:
        if self.below is None or math.isnan(figures["std_error"]):
            return ""
        if self.below == "interval":
            return f"[{self.number(figures['lower'])}, {self.number(figures['upper'])}]"
        if self.below == "std_error" or self.digits is not None:
            return f"({self.number(figures[self.below])})"
        return f"({fixed(figures[self.below], 3 if self.below == 'p_value' else 2)})"

    def key(self, columns: Sequence[Column]) -> list[str]:
        """What stands below the estimates, and what the stars mean."""
        if all(np.isnan(column.figures["std_error"]).all() for column in columns):
            return []
        levels = " or ".join(dict.fromkeys(f"{100 * column.level:.10g}%" for column in columns if column.level))
        stars = ", ".join(f"{'*' * (i + 1)} p < {threshold:g}" for i, threshold in enumerate(self.thresholds))
        below = BELOW.get(self.below or "", "").format(f", at {levels}" if levels else "")
        return list(filter(None, [below, stars]))


def thresholds(stars: Sequence[float] | bool | None) -> list[float]:
    """The option `stars=`, from the largest p-value down."""
    if isinstance(stars, bool | None):
        return [0.05, 0.01, 0.001] if stars else []
    levels = np.ravel(stars).tolist()
    if len(levels) > 3 or not all(isinstance(p, float) and 0 < p < 1 for p in levels):
        raise GlmkitError(f"stars= takes up to three p-values, as in stars=[0.1, 0.05, 0.01], not {stars!r}.")
    return sorted(levels, reverse=True)
