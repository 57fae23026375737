"""Curve estimation: the standard forms of y against one x, each fitted to the same rows."""

import math
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from glmkit.api.registry import lookup, specify
from glmkit.arrays import Array, Mask
from glmkit.core.call import ModelCall
from glmkit.core.options import SHARED
from glmkit.design.sample import Sample
from glmkit.errors import FormulaError, GlmkitError, choose, counted, did_you_mean
from glmkit.estimators.nls.model import nls
from glmkit.estimators.nls.specification import ERRORS
from glmkit.estimators.ols import ols
from glmkit.formula.nonlinear import substituted
from glmkit.formula.terms import Formula
from glmkit.formula.text import backticked, has_parameters
from glmkit.results.result import Result
from glmkit.selection.curves_ranking import Candidate, Ranking


class _Form(NamedTuple):
    """`terms` say the same as `curve`, if it is linear in its parameters. It cannot take the `excluded` x."""

    curve: str
    terms: str = ""
    excluded: str = ""


_FORMS = {
    "linear": _Form("{a} + {b} * x", "x"),
    "logarithmic": _Form("{a} + {b} * log(x)", "log(x)", "zero or negative"),
    "inverse": _Form("{a} + {b} / x", "I(1 / x)", "zero"),
    "quadratic": _Form("{a} + {b} * x + {c} * x^2", "poly(x, 2, raw=True)"),
    "cubic": _Form("{a} + {b} * x + {c} * x^2 + {d} * x^3", "poly(x, 3, raw=True)"),
    "power": _Form("{a} * x^{b}", excluded="negative"),
    "exponential": _Form("{a} * exp({b} * x)"),
    "s-curve": _Form("{a} * exp({b} / x)", excluded="zero"),
    "logistic": _Form("{a} / (1 + exp({b} * ({c} - x)))"),
}
_EXCLUDED: dict[str, Callable[[Array], Mask]] = {
    "zero": lambda x: x == 0,
    "negative": lambda x: x < 0,
    "zero or negative": lambda x: x <= 0,
}


def curves(
    formula: str,
    data: object,
    *,
    forms: Iterable[str] | None = None,
    extra: Mapping[str, str] | None = None,
    error: str | None = None,
    **options: object,
) -> Ranking:
    """Fit the standard curves of `y ~ x`, and rank them by AIC on the scale of y.

    forms  some of linear, logarithmic, inverse, quadratic, cubic, power, exponential, s-curve and logistic;
           all of them by default
    extra  your own by name, in which x stands for the regressor: {"saturation": "{a} * x / ({b} + x)"}
    error  "additive" or "multiplicative"; both by default

    The options that all models share, such as weights= and subset=, apply to every fit.

    >>> import glmkit as gk
    >>> ranked = gk.curves("y ~ x", {"x": [1, 2, 3, 4, 5, 6], "y": [2.0, 5.7, 10.4, 16.0, 22.3, 29.4]})
    >>> print(ranked.fits["power"].equation(digits=3))
    y = 2.01 * x**1.5
    """
    for option in options.keys() - SHARED:
        hint = did_you_mean(option, [*SHARED, "forms", "extra", "error"])
        raise GlmkitError(f"curves has no option {option}=.{hint} Its own options are forms, extra and error.")
    errors = ERRORS if error is None else (choose("error", error, ERRORS),)
    chosen, call = _chosen(forms, extra), specify(formula, data, options)
    call.model = "curves"
    y, x = _variables(call)
    sample = call.sample(Formula(y, ()), auxiliary={"x": call.variable(x, "number")})
    if "exponential" in chosen.keys() - (extra or {}).keys() and (origin := _far_origin(sample)):
        chosen["exponential"] = _Form(f"{{a}} * exp({{b}} * (x {'-' if origin > 0 else '+'} {abs(origin):.15g}))")

    def candidate(name: str, error: str) -> Candidate:
        try:
            return Candidate(name, error, _fit(call, sample, y, x, chosen[name], error))
        except GlmkitError as fault:
            # A fault in the user's own formula is an error, and not a reason to rule the form out.
            if isinstance(fault, FormulaError) and name in (extra or ()):
                raise
            return Candidate(name, error, None, _first_sentence(str(fault)))

    return Ranking.of([candidate(name, error) for error in errors for name in chosen], sample.notes)


def _chosen(forms: object, extra: object) -> dict[str, _Form]:
    listed = forms if isinstance(forms, Iterable) and not isinstance(forms, str) else [forms]
    names = [*(_FORMS if forms is None else listed)]
    if isinstance(forms, Mapping) or any(isinstance(name, str) and has_parameters(name) for name in names):
        raise GlmkitError("forms= picks among the standard forms by name. Give your own in extra=.")
    chosen = {(name := choose("forms", given, [*_FORMS])): _FORMS[name] for given in names}
    if extra is not None:
        if not isinstance(extra, Mapping) or not all(isinstance(text, str) for pair in extra.items() for text in pair):
            raise GlmkitError(f"extra= takes curves by name, as in {{'root': '{{a}} * sqrt(x)'}}, not {extra!r}.")
        for name, curve in extra.items():
            if name in chosen:
                raise GlmkitError(f"extra= names {name!r}, which is a standard form. Give yours another name.")
            if "~" in curve:
                raise FormulaError(f"The form {name!r} has a ~. Give only the right side of its formula.")
            chosen[name] = _Form(curve)
    if not chosen:
        raise GlmkitError("There is no form to fit. Name some in forms=, or give your own in extra=.")
    return chosen


def _variables(call: ModelCall) -> tuple[str, str]:
    formula = call.parse(call.formula)
    if len(formula.variables) != 1 or () not in formula.terms:
        raise FormulaError(f"curves takes one response and one regressor, as in 'y ~ x', not {call.formula!r}.")
    if formula.response in formula.variables:
        raise FormulaError(f"{call.formula!r} has its response on both sides. Put the regressor on the right.")
    return formula.response, formula.variables[0]


def _far_origin(sample: Sample) -> float:
    """A round number at the start of x if that lies far from 0, as years do. From 0, exp(b x) could overflow."""
    least, negated = sample.rows.reduce(lambda block: np.outer([1, -1], block.auxiliary["x"]).min(axis=1), np.minimum)
    span = -negated - least
    return float(round(least, 1 - math.floor(math.log10(span)))) if 0 < 10 * span < max(least, negated) else 0.0


def _fit(call: ModelCall, sample: Sample, y: str, x: str, form: _Form, error: str) -> Result:
    if form.excluded:
        excluded, name = _EXCLUDED[form.excluded], sample.design.auxiliary["x"].name
        sample.refuse(lambda block: excluded(block.auxiliary["x"]), f"{name} is {form.excluded}", "")
    linear = form.terms and error == "additive"
    right = substituted(form.terms if linear else form.curve, "x", backticked(x))
    own_call = replace(call, formula=f"{backticked(y)} ~ {right}", notes=[])
    fit = lookup(ols).fit(own_call, {}) if linear else lookup(nls).fit(own_call, {"error": error})
    if fit.estimates.statistics.nobs != sample.nobs:
        raise GlmkitError(f"The curve has no value in some of the {counted(sample.nobs, 'row')} that the others use.")
    if fit.omitted:
        raise GlmkitError(f"{sample.design.auxiliary['x'].name} varies too little to identify every coefficient.")
    if not fit.estimates.statistics.df_resid or math.isnan(fit.estimates.statistics.aic):
        raise GlmkitError("The curve has as many parameters as there are rows.")
    return fit


def _first_sentence(message: str) -> str:
    """An error's cause without its remedy, which is meant for a single fit."""
    return re.split(r"\.(?:\s|$)", message, maxsplit=1)[0] + "."
