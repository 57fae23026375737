"""statsmodels' families and links, recognised by the names of their classes so that it need not be imported."""

from collections.abc import Callable
from typing import Protocol, runtime_checkable

from glmkit.errors import GlmkitError

_FAMILIES = {name: name for name in ("gaussian", "binomial", "poisson", "gamma", "tweedie")}
_FAMILIES |= {"inversegaussian": "inverse_gaussian", "negativebinomial": "negative_binomial"}
_LINKS = {name: name for name in ("identity", "log", "logit", "probit", "cloglog", "loglog", "sqrt")}
_LINKS |= {"cauchy": "cauchit", "inversepower": "inverse", "inversesquared": "inverse_squared"}


@runtime_checkable
class Family(Protocol):
    """What is used of one of statsmodels' families."""

    link: object
    loglike: Callable[..., float]


def family_options(family: object) -> dict[str, object]:
    """The options of `glm` that describe a family."""
    if family is None or isinstance(family, str):
        return {"family": family or "gaussian"}
    if _class_name(family) not in _FAMILIES or not isinstance(family, Family):
        raise GlmkitError(
            f"family={family!r} has no translation. Pass an instance such as sm.families.Poisson(), "
            "or a name such as family='poisson'."
        )
    name = _class_name(family.link)
    if (link := getattr(family.link, "power", None) if name == "power" else _LINKS.get(name)) is None:
        raise GlmkitError(f"The link {type(family.link).__name__} has no translation. See link= of gk.glm.")
    shape = {name: getattr(family, name) for name in ("alpha", "var_power") if hasattr(family, name)}
    return {"family": _FAMILIES[_class_name(family)], "link": link, **shape}


def _class_name(value: object) -> str:
    return type(value).__name__.lower().replace("_", "")
