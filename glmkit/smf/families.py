"""statsmodels' families and links, recognised by the names of their classes so that it need not be imported."""

from dataclasses import replace
from typing import Any

import numpy as np

from glmkit.errors import GlmkitError
from glmkit.smf.models import Model

_FAMILIES = {
    "gaussian": "gaussian",
    "binomial": "binomial",
    "poisson": "poisson",
    "gamma": "gamma",
    "inversegaussian": "inverse_gaussian",
    "negativebinomial": "negative_binomial",
    "tweedie": "tweedie",
}
_LINKS = {name: name for name in ("identity", "log", "logit", "probit", "cloglog", "loglog", "sqrt")} | {
    "cauchy": "cauchit",
    "inversepower": "inverse",
    "inversesquared": "inverse_squared",
}


def family_options(family: Any) -> dict[str, Any]:
    """The options of `glm` that stand for a family."""
    if family is None or isinstance(family, str):
        return {"family": family or "gaussian"}
    if _class_name(family) not in _FAMILIES:
        raise GlmkitError(
            f"family={family!r} has no translation. Pass an instance such as sm.families.Poisson(), "
            "or a name such as family='poisson'."
        )
    shape = {name: getattr(family, name) for name in ("alpha", "var_power") if hasattr(family, name)}
    return {"family": _FAMILIES[_class_name(family)], "link": _link(family.link), **shape}


def _link(link: Any) -> Any:
    if _class_name(link) == "power":
        return link.power
    if _class_name(link) not in _LINKS:
        raise GlmkitError(f"The link {type(link).__name__} has no translation. See link= of gk.glm for those it has.")
    return _LINKS[_class_name(link)]


def _class_name(value: Any) -> str:
    return type(value).__name__.lower().replace("_", "")


def binomial_counts(model: Model) -> Model:
    """The model of a response with two columns, of which statsmodels takes the first to count the successes.

    They are `successes + failures`, or the indicators of two labels: so a bool's event is False.
    """
    left, _, right = model.formula.partition("~")
    depth = np.cumsum([(character in "([") - (character in ")]") for character in left])
    signs = [i for i, character in enumerate(left) if character == "+" and not depth[i]]
    if len(signs) != 1:
        levels = model.response_levels("any")
        return model if levels is None else model.using(event=levels[0])
    trials = model.posed(f"I({left}) ~ 1").sample().rows.map(lambda block: block.y, "trials")
    return replace(model, translation=f"{left[: signs[0]].strip()} ~{right}").using(trials=trials.to_numpy())
