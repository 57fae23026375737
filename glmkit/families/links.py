"""Links between a mean and its linear predictor, eta."""

import math
from dataclasses import dataclass
from typing import NamedTuple, TypeGuard

import numpy as np
from scipy import special

from glmkit.arrays import Array
from glmkit.design.blocks import Block
from glmkit.errors import GlmkitError, choose
from glmkit.solvers.contract import Linear


class Shape(NamedTuple):
    """The mean, its slope in eta, and its `bend`: the second derivative over the first."""

    mean: Array
    slope: Array | float
    bend: Array | float


class Tails(NamedTuple):
    """For a probability p and q = 1 - p: their logs, and the slope of p over each. None underflows where they would."""

    log_p: Array
    log_q: Array
    over_p: Array
    over_q: Array
    bend: Array | float


class Link:
    """`formula` is as Stata writes it, with `{u}` for the mean and `{q}` for 1 minus the mean."""

    name: str
    formula: str
    # Whether eta is a pure number. If not, it has the units of the response, to some power.
    dimensionless = True
    # The mean lies between 0 and this.
    top = 1.0

    def of(self, mean: float) -> float:
        """The eta that gives this mean, which may be at the end of its range."""
        raise NotImplementedError

    def mean(self, eta: Array) -> Array:
        return self.shape(eta).mean

    def shape(self, eta: Array) -> Shape:
        log_p, _, over_p, _, bend = self.tails(eta)
        p = np.exp(log_p)
        return Shape(p, p * over_p, bend)

    def tails(self, eta: Array) -> Tails:
        p, slope, bend = self.shape(eta)
        return Tails(np.log(p), np.log1p(-p), slope / p, slope / (1 - p), bend)


@dataclass(frozen=True)
class Power(Link):
    exponent: float
    dimensionless, top = False, math.inf

    @property
    def name(self) -> str:  # type: ignore[override]
        return next((name for name, link in LINKS.items() if link == self), f"power({self.exponent:.4g})")

    @property
    def formula(self) -> str:  # type: ignore[override]
        return {1.0: "{u}", -1.0: "1/{u}"}.get(self.exponent, f"{{u}}^({self.exponent:.4g})")

    def of(self, mean: float) -> float:
        return math.inf if mean == 0 and self.exponent < 0 else float(mean**self.exponent)

    def shape(self, eta: Array) -> Shape:
        if self.exponent == 1:
            return Shape(eta, 1.0, 0.0)
        power = 1 / self.exponent
        relative = power / eta
        mean = eta**power
        return Shape(mean, mean * relative, relative * (1 - self.exponent))


@dataclass(frozen=True)
class Log(Link):
    name, formula, top = "log", "ln({u})", math.inf

    def of(self, mean: float) -> float:
        return math.log(mean) if mean else -math.inf

    def shape(self, eta: Array) -> Shape:
        mean = np.exp(eta)
        return Shape(mean, mean, 1.0)

    def tails(self, eta: Array) -> Tails:
        q = -np.expm1(eta)
        return Tails(eta, np.log(q), np.ones_like(eta), np.exp(eta) / q, 1.0)


@dataclass(frozen=True)
class Logit(Link):
    name, formula = "logit", "ln({u}/{q})"

    def of(self, mean: float) -> float:
        return float(special.logit(mean))

    def mean(self, eta: Array) -> Array:
        return np.asarray(1 / (1 + np.exp(-eta)))

    def shape(self, eta: Array) -> Shape:
        odds = np.exp(-eta.clip(-700, None))
        p = 1 / (1 + odds)
        return Shape(p, p * p * odds, 1 - 2 * p)

    def tails(self, eta: Array) -> Tails:
        log_p = special.log_expit(eta)
        p, q = np.exp(log_p), np.exp(log_p - eta)
        return Tails(log_p, special.log_expit(-eta), q, p, q - p)


@dataclass(frozen=True)
class Probit(Link):
    name, formula = "probit", "invnormal({u})"

    def of(self, mean: float) -> float:
        return float(special.ndtri(mean))

    def shape(self, eta: Array) -> Shape:
        return Shape(special.ndtr(eta), np.exp(-eta * eta / 2) / math.sqrt(2 * math.pi), -eta)

    def tails(self, eta: Array) -> Tails:
        # One call gives the smaller tail over the density, from which all else follows.
        mills = special.erfcx(np.abs(eta) * math.sqrt(0.5)) * math.sqrt(math.pi / 2)
        log_density = -(eta * eta + math.log(2 * math.pi)) / 2
        density, low = np.exp(log_density), eta < 0
        logs = log_density + np.log(mills), np.log1p(-density * mills)
        ratios = 1 / mills, density / (1 - density * mills)
        (log_p, log_q), (over_p, over_q) = np.where(low, logs, logs[::-1]), np.where(low, ratios, ratios[::-1])
        return Tails(log_p, log_q, over_p, over_q, -eta)


@dataclass(frozen=True)
class Cloglog(Link):
    name, formula = "cloglog", "ln(-ln(1-{u}))"

    def of(self, mean: float) -> float:
        return math.inf if mean == 1 else Log().of(-math.log1p(-mean))

    def tails(self, eta: Array) -> Tails:
        hazard = np.exp(eta.clip(-700, 300))
        p = -np.expm1(-hazard)
        return Tails(np.log(p), -hazard, hazard / p * np.exp(-hazard), hazard, 1 - hazard)


@dataclass(frozen=True)
class Loglog(Link):
    name, formula = "loglog", "-ln(-ln({u}))"

    def of(self, mean: float) -> float:
        return -Cloglog().of(1 - mean)

    def tails(self, eta: Array) -> Tails:
        log_q, log_p, over_q, over_p, bend = Cloglog().tails(-eta)
        return Tails(log_p, log_q, over_p, over_q, -bend)


@dataclass(frozen=True)
class Cauchit(Link):
    name, formula = "cauchit", "tan(pi*({u}-1/2))"

    def of(self, mean: float) -> float:
        return math.tan(math.pi * (mean - 0.5)) if 0 < mean < 1 else math.copysign(math.inf, mean - 0.5)

    def tails(self, eta: Array) -> Tails:
        p, q, density = np.arctan2(1, -eta) / math.pi, np.arctan2(1, eta) / math.pi, 1 / (math.pi * (1 + eta * eta))
        return Tails(np.log(p), np.log(q), density / p, density / q, -2 * math.pi * eta * density)


LINKS: dict[str, Link] = {
    "identity": Power(1.0),
    "inverse": Power(-1.0),
    "inverse_squared": Power(-2.0),
    "sqrt": Power(0.5),
    **{link.name: link for link in (Log(), Logit(), Probit(), Cloglog(), Loglog(), Cauchit())},
}
# What R, Stata, SAS and statsmodels call them.
_ALIASES = {
    **dict.fromkeys(["reciprocal", "inverse power", "1/mu"], "inverse"),
    "1/mu^2": "inverse_squared",
    "id": "identity",
    "square root": "sqrt",
    "ln": "log",
    "logistic": "logit",
    "complementary log-log": "cloglog",
    "cauchy": "cauchit",
}


def is_number(value: object) -> TypeGuard[float]:
    return isinstance(value, int | float | np.number) and not isinstance(value, bool) and bool(np.isfinite(value))


def link_named(given: object) -> Link:
    """The link with this name, or this power."""
    if isinstance(given, str):
        return LINKS[choose("link", given, tuple(LINKS), _ALIASES)]
    if not is_number(given):
        raise GlmkitError(f"link= takes a name, such as 'log', or a number for a power, not {given!r}.")
    return Power(float(given)) if given else Log()


@dataclass(frozen=True)
class Linked(Linear):
    """The predictor of a generalised linear model. Below `floor`, eta has no mean, and the nearest one is given."""

    link: Link
    floor: float = -math.inf

    def mean(self, eta: Array, block: Block) -> tuple[Array, Array | float]:
        with np.errstate(all="ignore"):
            mean, slope, _ = self.link.shape(eta if self.floor == -math.inf else np.maximum(eta, self.floor))
        trials = block.auxiliary.get("trials")
        return (mean, slope) if trials is None else (mean * trials, slope * trials)
