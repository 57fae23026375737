"""A fitted model written out as an equation."""

from collections.abc import Hashable, Mapping

import numpy as np
from numpy.polynomial import Polynomial

from glmkit.core.estimates import Estimates
from glmkit.core.keywords import checks_arguments
from glmkit.design.spec import DesignSpec
from glmkit.formula.expression import Call, Constant
from glmkit.formula.transforms import orthogonal_polynomials, powers, recurrence
from glmkit.report import mathematics


class Equation(str):
    """Text that shows itself without quotes, and as mathematics in a notebook."""

    __slots__ = ()

    def __repr__(self) -> str:
        return str(self)

    @checks_arguments
    def to_latex(self) -> str:
        """The equation for LaTeX's math mode. One of several lines needs amsmath."""
        return mathematics.typeset(self)

    def _repr_latex_(self) -> str:
        return rf"$\displaystyle {self.to_latex()}$"


def linear_predictors(estimates: Estimates, digits: int) -> dict[Hashable, str]:
    """The right side of each equation. Any offset belongs to the first."""
    by_equation: dict[Hashable, dict[str, float]] = {} if estimates.coefficients else {None: {}}
    for (equation, term), value in zip(estimates.coefficients, estimates.params.tolist(), strict=True):
        by_equation.setdefault(equation, {})[term] = value
    sums = {
        equation: linear_sum(estimates.design.of_equation(equation), values, digits)
        for equation, values in by_equation.items()
    }
    others = [*(f"effect({each.name})" for each in estimates.absorbed), *estimates.design.offsets.values()]
    sums[next(iter(sums))] += "".join(f" + {text}" for text in others)
    return sums


def linear_sum(design: DesignSpec, coefficients: Mapping[str, float], digits: int) -> str:
    """The sum of each column times its coefficient, with polynomials in plain powers."""
    text = ""
    for name, value in _plain_terms(design, coefficients).items():
        product = f"{abs(value):.{digits}g}" + ("" if name == "Intercept" else f" * {name}")
        text += f" - {product}" if value < 0 else f" + {product}"
    return f"-{text[3:]}" if text.startswith(" - ") else text.removeprefix(" + ") or "0"


def _plain_terms(design: DesignSpec, coefficients: Mapping[str, float]) -> dict[str, float]:
    terms: dict[str, float] = {}
    info = design.info
    for subterm in info.subterms:
        names = [info.names[column] for column in subterm.grid().ravel()]
        values = {name: coefficients[name] for name in names if np.isfinite(coefficients.get(name, np.nan))}
        variable = design.regressors[subterm.factors[0].name] if len(subterm.factors) == 1 else None
        if variable and values and (basis := _polynomials(variable.expression)):
            total = sum((values.get(name, 0.0) * p for name, p in zip(names, basis, strict=True)), Polynomial([0.0]))
            x = _first_argument(variable.name)
            labels = ["Intercept", x, *(f"{x}**{power}" for power in range(2, len(total.coef)))]
            values = {label: value for label, value in zip(labels, total.coef.astype(float), strict=False) if value}
        elif variable and variable.levels is None and isinstance(variable.expression, Call):
            # I() protects arithmetic from a formula, and an equation needs only its brackets.
            values = {name[1:] if name.startswith("I(") else name: value for name, value in values.items()}
        for name, value in values.items():
            terms[name] = terms.get(name, 0.0) + value
    return terms


def _polynomials(expression: object) -> list[Polynomial]:
    """The columns of `poly(...)` as polynomials, or nothing for any other expression."""
    if not isinstance(expression, Call) or expression.function not in (powers, orthogonal_polynomials):
        return []
    state = [operand.value for operand in expression.operands if isinstance(operand, Constant)]
    if expression.function is powers:
        return [Polynomial.basis(power) for power in range(1, state[0] + 1)]
    return recurrence(Polynomial([0, 1]), *state)[1:]


def _first_argument(call: str) -> str:
    inside, depth = call[call.index("(") + 1 : -1], 0
    for position, character in enumerate(inside):
        depth += (character in "([") - (character in ")]")
        if character == "," and not depth:
            inside = inside[:position]
            break
    return inside if inside.isidentifier() or inside.endswith(")") else f"({inside})"
