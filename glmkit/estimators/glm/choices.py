"""The families by name, and the likelihood that a call's options ask for."""

import math
from dataclasses import replace

from glmkit.errors import GlmkitError, choose, listing
from glmkit.families.distributions import Binomial, Family, Likelihood, NegativeBinomial, PowerVariance
from glmkit.families.links import LINKS, is_number, link_named

FAMILIES: dict[str, Family] = {
    family.name: family
    for family in [
        PowerVariance("gaussian", dispersed=True, power=0),
        Binomial("binomial"),
        PowerVariance("poisson", power=1),
        PowerVariance("gamma", dispersed=True, power=2),
        PowerVariance("exponential", power=2),
        PowerVariance("inverse_gaussian", dispersed=True, power=3),
        NegativeBinomial(alpha=math.nan),
        # Tweedie's density has no closed form, so as in R it is fitted and reported by its variance alone.
        PowerVariance("tweedie", dispersed=True, quasi=True),
        PowerVariance("quasipoisson", dispersed=True, quasi=True, power=1),
        Binomial("quasibinomial", dispersed=True, quasi=True),
    ]
}
# What R, Stata, SAS and statsmodels call them.
_ALIASES = {
    **dict.fromkeys(["normal", "gauss"], "gaussian"),
    **dict.fromkeys(["bernoulli", "binary", "binom"], "binomial"),
    **dict.fromkeys(["igaussian", "ig", "invgaussian", "invgauss", "inverse normal", "wald"], "inverse_gaussian"),
    **dict.fromkeys(["nbinomial", "nbinom", "nbinom2", "negbin", "negbinomial", "nb", "nb2"], "negative_binomial"),
}


def likelihood_named(name: str, link: object = None, alpha: object = None, var_power: object = None) -> Likelihood:
    """A negative binomial whose alpha is NaN is one whose alpha is to be estimated."""
    family = FAMILIES[choose("family", name, tuple(FAMILIES), _ALIASES)]
    if alpha is not None:
        if not isinstance(family, NegativeBinomial) or not is_number(alpha) or alpha <= 0:
            raise GlmkitError("alpha= takes a number above 0, and goes with family='negative_binomial'.")
        family = replace(family, alpha=float(alpha))
    if var_power is not None or family.name == "tweedie":
        if family.name != "tweedie" or not is_number(var_power) or not (var_power == 0 or var_power >= 1):
            raise GlmkitError("family='tweedie' goes with var_power=, a number that is 0 or at least 1, such as 1.5.")
        family = PowerVariance(family.name, family.dispersed, family.quasi, float(var_power))
    if link is None:
        canonical = 1 - family.power if isinstance(family, PowerVariance) and family.name != "tweedie" else 0
        link = "logit" if isinstance(family, Binomial) else canonical
    chosen = link_named(link)
    if family.means == (0, math.inf) and chosen.top == 1:
        others = listing((name for name, other in LINKS.items() if other.top > 1), last="or")
        raise GlmkitError(f"link={link!r} is for a probability, and family={name!r} has none. Use {others}.")
    return Likelihood(family, chosen)
