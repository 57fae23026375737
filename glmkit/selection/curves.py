"""Curve estimation: the standard forms of y against one x, each fitted to the same rows."""

import math
import re
from collections.abc import Iterable, Mapping
from dataclasses import replace

from glmkit.api.registry import lookup, specify
from glmkit.core.call import ModelCall
from glmkit.core.options import SHARED
from glmkit.design.sample import Sample
from glmkit.errors import FormulaError, GlmkitError, choose, counted, did_you_mean
from glmkit.estimators.nls.forms import FORMS, Form
from glmkit.estimators.nls.model import fit_curve
from glmkit.estimators.nls.named import named_curve, refuse_excluded, regressor_sample, response_and_regressor
from glmkit.estimators.nls.specification import ERRORS, read_model
from glmkit.estimators.ols import ols
from glmkit.formula.nonlinear import substituted
from glmkit.formula.text import backticked, has_parameters
from glmkit.results.result import Result
from glmkit.selection.curves_ranking import Candidate, Ranking
from glmkit.selection.turns import unsupported_turn
from glmkit.threads import with_borrowed_threads

_STANDARD = ("linear", "logarithmic", "inverse", "quadratic", "cubic", "power", "exponential", "s-curve", "logistic")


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
           all of these by default. It may also name any other form of `nls`'s curve=, such as gompertz.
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
    y, x = response_and_regressor(call, "curves")
    sample = regressor_sample(call, y, x)

    def candidate(name: str, error: str) -> Candidate:
        try:
            fit = _fit(call, sample, y, x, chosen[name], error)
            return Candidate(name, error, fit, turn=unsupported_turn(fit) if chosen[name].turns else "")
        except GlmkitError as fault:
            # A fault in the user's own formula is an error, and not a reason to rule the form out.
            if isinstance(fault, FormulaError) and name in (extra or ()):
                raise
            return Candidate(name, error, None, _first_sentence(str(fault)))

    return Ranking.of([candidate(name, error) for error in errors for name in chosen], sample.notes)


def _chosen(forms: object, extra: object) -> dict[str, Form]:
    listed = forms if isinstance(forms, Iterable) and not isinstance(forms, str) else [forms]
    names = [*(_STANDARD if forms is None else listed)]
    if isinstance(forms, Mapping) or any(isinstance(name, str) and has_parameters(name) for name in names):
        raise GlmkitError("forms= picks among the standard forms by name. Give your own in extra=.")
    chosen = {(name := choose("forms", given, [*FORMS])): FORMS[name] for given in names}
    if extra is not None:
        if not isinstance(extra, Mapping) or not all(isinstance(text, str) for pair in extra.items() for text in pair):
            raise GlmkitError(f"extra= takes curves by name, as in {{'root': '{{a}} * sqrt(x)'}}, not {extra!r}.")
        for name, curve in extra.items():
            if name in chosen:
                raise GlmkitError(f"extra= names {name!r}, which is a standard form. Give yours another name.")
            if "~" in curve:
                raise FormulaError(f"The form {name!r} has a ~. Give only the right side of its formula.")
            chosen[name] = Form(curve, turns=True)
    if not chosen:
        raise GlmkitError("There is no form to fit. Name some in forms=, or give your own in extra=.")
    return chosen


def _fit(call: ModelCall, sample: Sample, y: str, x: str, form: Form, error: str) -> Result:
    if form.terms and error == "additive":
        refuse_excluded(form, sample)
        formula = f"{backticked(y)} ~ {substituted(form.terms, 'x', backticked(x))}"
        fit = lookup(ols).fit(replace(call, formula=formula, notes=[]), {})
    else:
        named = named_curve(call, form, sample, y, x)
        own = replace(call, formula=named.formula, notes=[], model="nls")
        model = read_model(own, own.formula, None, None, error)
        fit = with_borrowed_threads(lambda: fit_curve(own, model, named if form in FORMS.values() else None))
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
