"""The result of any fit. Its methods are plain functions of a `Fit`, each in the module of its subject."""

import inspect
from collections.abc import Callable
from functools import partial, update_wrapper
from typing import Any, cast

import numpy as np

from glmkit.core.keywords import checks_arguments
from glmkit.errors import NotOffered, did_you_mean
from glmkit.results import classification, diagnostics, display, frames, hypotheses, margins, predictions, storage
from glmkit.results.absorbed import fixed_effects
from glmkit.results.anova import anova
from glmkit.results.contrasts import contrasts
from glmkit.results.fit import Fit
from glmkit.results.inverse_prediction import control, inverse
from glmkit.results.requirements import Attribute, is_offered
from glmkit.saving.files import Location
from glmkit.saving.vocabulary import RESULTS

# What other packages call the parts of a result.
_OTHER_NAMES = {
    "coef coef_ coefs coefficients": "params",
    "residuals": "resid",
    "fitted": "fittedvalues",
    "r2 r_squared": "rsquared, or prsquared after a likelihood",
    "se std_err": "bse",
    "vcov": "cov_params()",
    "odds_ratios": "summary(eform=True) or tidy(eform=True)",
    "pwcompare pairwise tukey contrast": "contrasts('g')",
    "emmeans lsmeans": "means(by='g')",
    "to_latex to_html to_markdown to_frame to_docx to_excel to_text": "summary(), which has the exports",
    "fit": "it as it is, since it is already fitted",
}


class Result(Fit):
    """A fitted model, which cannot be changed. It prints as Stata's table.

    `dir(fit)` lists the statistics and methods that suit its model. Any other method raises an error that says why.
    """

    model = frames.model
    formula = frames.formula
    notes = frames.notes
    params = frames.params
    bse = frames.bse
    tvalues = frames.tvalues
    pvalues = frames.pvalues
    beta = frames.beta
    omitted = frames.omitted
    fixed_effects = fixed_effects
    sample = frames.sample
    separated = frames.separated
    steps = frames.steps
    passes = frames.passes
    conf_int = frames.conf_int
    cov_params = frames.cov_params
    tidy = frames.tidy
    glance = frames.glance

    summary = display.summary
    equation = display.equation
    explain = display.explain
    plot = display.plot
    save = storage.save

    fittedvalues = predictions.fittedvalues
    resid = predictions.resid
    augment = predictions.augment
    predict = predictions.predict
    forecast = predictions.forecast
    inverse = inverse
    control = control
    contrasts = contrasts
    means = margins.means
    margins = margins.margins

    test = hypotheses.test
    lincom = hypotheses.lincom
    nlcom = hypotheses.nlcom
    anova = anova
    linearity = hypotheses.linearity
    check = hypotheses.check

    diagnose = diagnostics.diagnose
    hettest = diagnostics.hettest
    white = diagnostics.white
    ovtest = diagnostics.ovtest
    dwatson = diagnostics.dwatson
    bgodfrey = diagnostics.bgodfrey
    normality = diagnostics.normality
    vif = diagnostics.vif
    influence = diagnostics.influence
    roc = classification.roc
    gof = classification.gof
    classification = classification.classification

    def __repr__(self) -> str:
        return repr(self.summary())

    def _repr_html_(self) -> str:
        return self.summary()._repr_html_()

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError(f"A result cannot be changed, so {name} cannot be set. Fit the model again.")

    def __dir__(self) -> list[str]:
        members = [member for owner in (self, self.details) for member in inspect.getmembers_static(type(owner))]
        return list({*(name for name, member in members if is_offered(member, name, self)), *self.reported})

    def __getattr__(self, name: str) -> Any:
        """A statistic, or an attribute or method that the model's details add."""
        if name.startswith("_") or name in ("estimates", "details"):
            raise AttributeError(name)
        if isinstance(shared := getattr(type(self), name, None), Attribute):
            # It has just refused, and Python has dropped its reason.
            return shared.value(self)
        own = getattr(type(self.details), name, None)
        if isinstance(own, Attribute):
            return own.value(self.details, self)
        if callable(own) and hasattr(own, "requirements"):
            return _bound(own, self.details, self)
        if name not in self.reported:
            advice = next((f" Use {ours}." for theirs, ours in _OTHER_NAMES.items() if name in theirs.split()), "")
            raise NotOffered(f"This {self.model} result has no {name}.{advice or did_you_mean(name, dir(self))}")
        value = self.reported[name]
        return value.copy() if isinstance(value, np.ndarray | list) else value


def _bound(method: Callable[..., object], *owners: object) -> Callable[..., object]:
    bound = update_wrapper(partial(method, *owners), method)
    parameters = list(inspect.signature(method).parameters.values())
    vars(bound)["__signature__"] = inspect.Signature(parameters[len(owners) :])
    return bound


@checks_arguments
def load(path: Location, functions: storage.Functions = ()) -> Result:
    """The result that `fit.save(path)` wrote. It prints, tests and predicts as it did, but has no rows.

    A file holds no code. If the model uses functions or classes of your own, pass them in a list or by name in a dict.
    """
    return cast(Result, storage.read(path, functions))


RESULTS["result"] = Result
