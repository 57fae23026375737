"""The calls of `statsmodels.formula.api`, with statsmodels' coefficients and standard errors.

>>> import glmkit as gk
>>> from glmkit import smf
>>> fit = smf.ols("strength ~ stretch", data=gk.datasets.load("fibre")).fit(cov_type="HC1")
>>> fit.conf_int(0.1).shape
(2, 2)
"""

from collections.abc import Mapping
from dataclasses import replace
from typing import NoReturn

from glmkit.errors import GlmkitError, NotOffered, did_you_mean
from glmkit.smf.conditional import conditional_logit
from glmkit.smf.families import family_options
from glmkit.smf.losses import QuantileModel, RobustModel, loss_of
from glmkit.smf.mixed import MixedModel
from glmkit.smf.models import Model
from glmkit.smf.results import Data, Vector

__all__ = [
    "conditional_logit",
    "glm",
    "logit",
    "mixedlm",
    "mnlogit",
    "negativebinomial",
    "ols",
    "poisson",
    "probit",
    "quantreg",
    "rlm",
    "wls",
]


def ols(formula: str, data: Data, subset: Vector = None, **options: object) -> Model:
    """Ordinary least squares."""
    return Model.of("ols", formula, data, subset, options)


def wls(formula: str, data: Data, subset: Vector = None, *, weights: Vector = 1.0, **options: object) -> Model:
    """Least squares with weights inverse to the errors' variances."""
    return Model.of("ols", formula, data, subset, options).weighted(weights, "importance")


def glm(
    formula: str,
    data: Data,
    subset: Vector = None,
    *,
    family: object = None,
    var_weights: Vector = None,
    freq_weights: Vector = None,
    **options: object,
) -> Model:
    """A generalised linear model, whose `family` is one of statsmodels' objects or one of glmkit's names."""
    if var_weights is not None and freq_weights is not None:
        raise GlmkitError("glmkit takes one kind of weight at a time. Pass var_weights or freq_weights, not both.")
    model = Model.of("glm", formula, data, subset, options, "offset", "exposure").using(**family_options(family))
    model = replace(model, given_family=family)
    if model.options["family"] == "binomial":
        model = model.with_binomial_counts()
    return model.weighted(var_weights, "importance").weighted(freq_weights, "frequency")


def logit(formula: str, data: Data, subset: Vector = None, **options: object) -> Model:
    """Logistic regression."""
    return Model.of("logit", formula, data, subset, options, "offset")


def probit(formula: str, data: Data, subset: Vector = None, **options: object) -> Model:
    """Probit regression."""
    return Model.of("probit", formula, data, subset, options, "offset")


def poisson(formula: str, data: Data, subset: Vector = None, **options: object) -> Model:
    """Poisson regression."""
    return Model.of("poisson", formula, data, subset, options, "offset", "exposure")


def negativebinomial(
    formula: str, data: Data, subset: Vector = None, *, loglike_method: str = "nb2", **options: object
) -> Model:
    """NB2 regression, whose `alpha` is the last of its params."""
    if loglike_method != "nb2":
        raise GlmkitError(
            f"loglike_method={loglike_method!r} has no translation. gk.nbreg fits NB2; for the geometric model, "
            "use gk.glm(..., family='negative_binomial', alpha=1)."
        )
    return Model.of("nbreg", formula, data, subset, options, "offset", "exposure")


def mnlogit(formula: str, data: Data, subset: Vector = None, **options: object) -> Model:
    """Multinomial logit, whose base is the first outcome."""
    model = Model.of("mlogit", formula, data, subset, options)
    return model.using(base=(model.response_levels("label") or [None])[0])


def mixedlm(
    formula: str,
    data: Data,
    re_formula: str | None = None,
    vc_formula: Mapping[str, str] | None = None,
    subset: Vector = None,
    use_sparse: bool = False,
    *,
    groups: Vector = None,
    **options: object,
) -> MixedModel:
    """A linear mixed model, with the effects of `re_formula`, by default an intercept, in each of the `groups`."""
    return MixedModel.of("mixed", formula, data, subset, options).grouped(groups, re_formula, vc_formula or {})


def quantreg(formula: str, data: Data, subset: Vector = None, **options: object) -> QuantileModel:
    """Quantile regression, whose quantile is given to `fit(q=)`."""
    return QuantileModel(**vars(Model.of("qreg", formula, data, subset, options)))


def rlm(formula: str, data: Data, subset: Vector = None, *, M: object = None, **options: object) -> RobustModel:
    """Robust regression, whose norm `M` is statsmodels' `HuberT` (default) or `TukeyBiweight`."""
    loss_of(M)
    return RobustModel(**vars(Model.of("rlm", formula, data, subset, options)), M=M)


def __getattr__(name: str) -> NoReturn:
    hint = did_you_mean(name, __all__)
    raise NotOffered(f"glmkit.smf has no {name}.{hint} It has {', '.join(__all__)}; gk.models() lists glmkit's own.")
