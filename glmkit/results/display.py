"""How a result shows itself. A model changes its table by overriding the private methods here."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from glmkit.arrays import Array
from glmkit.core.estimates import CovarianceInfo
from glmkit.errors import GlmkitError
from glmkit.report import coefficients, headers
from glmkit.report.captions import Caption, captions
from glmkit.report.elements import Cell, Element, Notes, Row
from glmkit.report.equations import Equation, linear_sum
from glmkit.report.numbers import general
from glmkit.report.report import Report
from glmkit.results.arguments import flag, significant_digits
from glmkit.results.core import Core


class Display(Core):
    """The table and the equation."""

    def __repr__(self) -> str:
        return repr(self.summary())

    def _repr_html_(self) -> str:
        return self.summary().to_html()

    def summary(self, beta: bool = False, eform: bool = False, *, level: float | None = None) -> Report:
        """Stata's table. `beta` shows standardised coefficients, and `eform` exponentiated ones."""
        beta, eform = flag("beta", beta), flag("eform", eform)
        if beta and eform:
            raise GlmkitError("beta=True and eform=True show different things. Choose one.")
        found, columns = self.estimates, self._columns(level)
        if eform:
            columns = coefficients.exponentiated(columns)
        cells = [self._cells(columns, i, eform) for i in range(len(found.names))]
        if beta:
            for line, value in zip(cells, self._standardised(), strict=True):
                line[4:] = [Cell(general(value), span=2)] if len(line) > 4 else []
        title = self._eform_title() if eform else "Coefficient"
        head = coefficients.head(
            found.design.response.title, self._errors(), self._level(level), title, "Beta" if beta else ""
        )
        body = self._sections(coefficients.sections(found.names, cells, self._captions()), eform, self._level(level))
        grid = coefficients.grid(head, body, found.errors)
        return Report([*self._header(), grid, *self._footer(eform), Notes([f"Note: {note}" for note in found.notes])])

    def _cells(self, columns: Mapping[str, Array], i: int, eform: bool) -> list[Cell | str]:
        if not np.isnan(self.estimates.params[i]):
            return coefficients.figures(columns, i)
        name = self.estimates.names[i]
        empty = (name[-1] if isinstance(name, tuple) else name) in self.estimates.statistics.get("empty", ())
        return coefficients.remarked(str(int(eform)), "empty" if empty else "omitted")

    def _standardised(self) -> Array:
        raise GlmkitError(
            f"beta=True is for linear regression, not for {self.model}. Use margins() to compare effects."
        )

    def _errors(self) -> CovarianceInfo:
        return self.estimates.errors

    def _eform_title(self) -> str:
        return "exp(b)"

    def _captions(self) -> Mapping[str, Caption]:
        return captions(self.estimates.design)

    def _header(self) -> list[Element]:
        return [headers.likelihood(self.estimates)]

    def _sections(self, sections: list[list[Row]], eform: bool, level: float) -> list[list[Row]]:
        """The body of the table, to which a model may add rows."""
        return sections

    def _footer(self, eform: bool) -> list[Element]:
        return []

    def equation(self, digits: int = 7) -> Any:
        """The fitted equation, with polynomials in plain powers."""
        found, digits = self.estimates, significant_digits(digits)
        equations: dict[Any, dict[str, float]] = {}
        for name, value in zip(found.names, found.params, strict=True):
            equation, column = name if isinstance(name, tuple) else (None, name)
            equations.setdefault(equation, {})[str(column)] = value
        return Equation(
            "\n".join(
                f"{self._left_side(equation)} = {linear_sum(found.design, values, digits)}{self._fixed_terms()}"
                for equation, values in equations.items()
            )
        )

    def _left_side(self, equation: Any) -> str:
        return self.estimates.design.response.name

    def _fixed_terms(self) -> str:
        """What the equation adds that has no coefficient, such as an offset."""
        return ""
