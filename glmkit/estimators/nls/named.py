"""What `curve=` makes of `y ~ x`: the formula of a named form, its guesses, and the order of its parameters."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial

import numpy as np

from glmkit.arrays import Array, Positions
from glmkit.core.call import ModelCall
from glmkit.design.sample import Sample
from glmkit.errors import FormulaError, GlmkitError, choose, did_you_mean, listing, real_number
from glmkit.estimators.nls.forms import EXCLUDED, FORMS, Form
from glmkit.estimators.nls.specification import by_name
from glmkit.formula.derivatives import Tape
from glmkit.formula.expression import Node
from glmkit.formula.nonlinear import parse_nonlinear, split, substituted
from glmkit.formula.terms import Formula
from glmkit.formula.text import backticked, has_parameters
from glmkit.solvers.nonlinear.grid import Grid


@dataclass(frozen=True)
class NamedCurve:
    """A form as a `formula`. `x` is the tree of its regressor, and the `fixed` parameters are written as numbers."""

    form: Form
    formula: str
    x: Node
    fixed: Mapping[str, float]

    def grid(self, names: tuple[str, ...]) -> Grid | None:
        """The form's guesses at these parameters, if it has any."""
        return partial(self._guesses, names) if self.form.guesses else None

    def _guesses(self, names: tuple[str, ...], inputs: Mapping[str, Array]) -> Array:
        assert self.form.guesses
        x = np.unique(Tape(self.x, (), ()).value(np.empty(0), inputs))
        guesses = self.form.guesses(x[np.isfinite(x)] if np.isfinite(x).any() else np.ones(1))
        return np.stack(np.broadcast_arrays(*(np.atleast_2d(guesses.get(name, 0.0)) for name in names)), axis=-1)

    def ordered(self, names: tuple[str, ...], theta: Array, places: Positions | None = None) -> Array:
        """The parameters in the form's order. `places` has a column for each curve, with their positions in theta.

        A curve stays as it is if its mirror image would change a parameter that is fixed, or that another curve needs.
        """
        if self.form.mirror is None:
            return theta
        places = np.arange(len(names))[:, None] if places is None else places
        values = dict(zip(names, theta[places], strict=True)) | {n: np.array(v) for n, v in self.fixed.items()}
        is_reversed, mirrored = self.form.mirror(values)
        if not np.any(is_reversed) or self.fixed.keys() & mirrored.keys():
            return theta
        wanted = np.array([np.where(is_reversed, mirrored.get(name, values[name]), values[name]) for name in names])
        ordered = theta.copy()
        ordered[places] = wanted
        return ordered if np.array_equal(ordered[places], wanted) else theta


def read_named(call: ModelCall, name: object, fixed: object) -> NamedCurve:
    """The curve that `curve=` names, for a formula `y ~ x`."""
    name = choose("curve", name, [*FORMS])
    if has_parameters(call.formula):
        raise FormulaError(f"curve={name!r} supplies the parameters. Write 'y ~ x', or leave curve= out.")
    y, x = response_and_regressor(call, "curve=")
    return named_curve(call, FORMS[name], regressor_sample(call, y, x), y, x, fixed)


def response_and_regressor(call: ModelCall, subject: str) -> tuple[str, str]:
    """The code of each side of `y ~ x`."""
    formula = call.parse(call.formula)
    if len(formula.variables) != 1 or () not in formula.terms:
        raise FormulaError(f"{subject} takes one response and one regressor, as in 'y ~ x', not {call.formula!r}.")
    if formula.response in formula.variables:
        raise FormulaError(f"{call.formula!r} has its response on both sides. Put the regressor on the right.")
    return formula.response, formula.variables[0]


def regressor_sample(call: ModelCall, y: str, x: str) -> Sample:
    """The rows of `y ~ x`, with the regressor under the role "x"."""
    return call.sample(Formula(y, ()), auxiliary={"x": call.variable(x, "number")})


def refuse_excluded(form: Form, sample: Sample) -> None:
    """Raise if the form cannot take some value of the regressor."""
    if form.excluded:
        excluded, name = EXCLUDED[form.excluded], sample.design.auxiliary["x"].name
        remedy = "Leave those rows out with subset=, or choose another curve, such as 'sigmoid' for a logged dose."
        sample.refuse(lambda block: excluded(block.auxiliary["x"]), f"{name} is {form.excluded}", remedy)


def named_curve(call: ModelCall, form: Form, sample: Sample, y: str, x: str, fixed: object = None) -> NamedCurve:
    """A form over the regressor of a `regressor_sample`."""
    refuse_excluded(form, sample)
    text, numbers = form.curve, dict[str, float]()
    if form is FORMS["exponential"] and (origin := _far_origin(sample)):
        text = substituted(text, "x", f"(x {'-' if origin > 0 else '+'} {abs(origin):.15g})")
    for name, value in by_name("fixed", fixed, "{'bottom': 0}").items():
        if name not in (names := parse_nonlinear(f"y ~ {form.curve}").braced):
            raise GlmkitError(f"fixed= names {name}, but the curve has {listing(names)}.{did_you_mean(name, names)}")
        numbers[name] = real_number(f"The fixed value of {name}", value)
        text = text.replace(f"{{{name}}}", ("({:.15g})" if numbers[name] < 0 else "{:.15g}").format(numbers[name]))
    formula = f"{backticked(y)} ~ {substituted(text, 'x', backticked(x))}"
    return NamedCurve(form, formula, split(call.expression(x, ()))[0], numbers)


def _far_origin(sample: Sample) -> float:
    """A round number at the start of x if that lies far from 0, as years do. From 0, exp(b x) could overflow."""
    least, negated = sample.rows.reduce(lambda block: np.outer([1, -1], block.auxiliary["x"]).min(axis=1), np.minimum)
    span = -negated - least
    return float(round(least, 1 - math.floor(math.log10(span)))) if 0 < 10 * span < max(least, negated) else 0.0
