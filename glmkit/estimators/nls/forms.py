"""The named curves of y against x, which `curve=` fits and `gk.curves` ranks."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np

from glmkit.arrays import Array, Mask

Values = Mapping[str, Array]


class Form(NamedTuple):
    """A named curve.

    guesses   from the distinct values of x, those of the nonlinear parameters, as (regions, guesses). A descent starts
              in each region. Without them, the curve gets the search that any formula does.
    excluded  the x that it cannot take, as a key of `EXCLUDED`
    terms     the same curve as a linear formula, if it is one
    mirror    from the parameters, where they are out of order, and the others that give the same curve
    turns     whether it can change direction
    """

    curve: str
    guesses: Callable[[Array], Values] | None = None
    excluded: str = ""
    terms: str = ""
    mirror: Callable[[Values], tuple[Mask, Values]] | None = None
    turns: bool = False


EXCLUDED: dict[str, Callable[[Array], Mask]] = {
    "zero": lambda x: x == 0,
    "negative": lambda x: x < 0,
    "zero or negative": lambda x: x <= 0,
}
_SIGNS = np.array([[1.0], [-1.0]])


def _linear(x: Array) -> Values:
    return {}


def _rates(x: Array) -> Array:
    """Rates of each sign, from one that barely bends over the range of x to one that acts between two values."""
    span = np.ptp(x) or 1.0
    closest = np.diff(x)[[0, -1]].min() if len(x) > 1 else span
    return np.asarray(_SIGNS * np.geomspace(0.03 / span, max(3 / closest, 30 / span), 24))


def _places(x: Array, count: int) -> Array:
    """Places among the values of x, and one beyond each end."""
    among = np.interp(np.linspace(0, len(x) - 1, count - 2), np.arange(len(x)), x)
    return np.append(among, [x[0] - np.ptp(x) / 3, x[-1] + np.ptp(x) / 3])


def _steps(x: Array, slope: str, place: str, signs: Array = _SIGNS) -> Values:
    """Slopes and places of an S-shaped curve. The regions are the gentle and the steep curves of each sign."""
    slopes = (signs[:, :, None] * [[1.5, 4, 9], [20, 50, 150]]).reshape(-1, 3) / (np.ptp(x) or 1.0)
    return {slope: slopes.repeat(13, axis=1), place: np.tile(_places(x, 13), 3)}


def _logs(x: Array) -> Array:
    return np.log(x[x > 0]) if x[-1] > 0 else np.zeros(1)


def _steps_in_log(x: Array, slope: str, place: str) -> Values:
    """The same against log x, for a curve whose slope need only be tried with one sign."""
    guesses = _steps(_logs(x), slope, place, _SIGNS[:1])
    return {slope: guesses[slope], place: np.exp(guesses[place])}


def _log_logistic(x: Array) -> Values:
    # Where the limits are fixed or shared, the sign of the slope counts.
    guesses = _steps(_logs(x), "hill", "ec50")
    return {**guesses, "ec50": np.exp(guesses["ec50"])}


def _half_saturations(x: Array) -> Values:
    logs = _logs(x)
    return {"Km": np.exp(np.linspace(logs[0] - 3, logs[-1] + 4, 30))}


def _two_rates(x: Array) -> Values:
    rates = _rates(x)[0]
    slow, fast = np.triu_indices(len(rates), 1)
    slower = np.append(rates[slow], -rates[slow[: len(slow) // 2]])
    faster = np.append(rates[fast], rates[fast[: len(slow) // 2]])
    return {"k1": faster.reshape(6, -1), "k2": slower.reshape(6, -1)}


def _joins(x: Array) -> Values:
    """Places in the gaps between values of x, each of which may hold a minimum. Neighbours are in different regions."""
    count = 6 * min(len(x) // 3 + 1, 30)
    return {"join": np.interp(np.linspace(0.5, len(x) - 1.25, count), np.arange(len(x)), x).reshape(-1, 6).T}


def _bottom_below_top(slope: str) -> Callable[[Values], tuple[Mask, Values]]:
    return lambda b: (b["bottom"] > b["top"], {"bottom": b["top"], "top": b["bottom"], slope: -b[slope]})


def _fast_first(b: Values) -> tuple[Mask, Values]:
    return b["k1"] < b["k2"], {"a1": b["a2"], "k1": b["k2"], "a2": b["a1"], "k2": b["k1"]}


FORMS = {
    "linear": Form("{a} + {b} * x", _linear, terms="x"),
    "logarithmic": Form("{a} + {b} * log(x)", _linear, "zero or negative", "log(x)"),
    "inverse": Form("{a} + {b} / x", _linear, "zero", "I(1 / x)"),
    "quadratic": Form("{a} + {b} * x + {c} * x^2", _linear, terms="poly(x, 2, raw=True)", turns=True),
    "cubic": Form("{a} + {b} * x + {c} * x^2 + {d} * x^3", _linear, terms="poly(x, 3, raw=True)", turns=True),
    "power": Form("{a} * x^{b}", lambda x: {"b": _rates(_logs(x))}, "negative"),
    "exponential": Form("{a} * exp({b} * x)", lambda x: {"b": _rates(x)}),
    "s-curve": Form("{a} * exp({b} / x)", lambda x: {"b": _rates(np.sort(1 / x))}, "zero"),
    "logistic": Form("{a} / (1 + exp({b} * ({c} - x)))", lambda x: _steps(x, "b", "c")),
    "michaelis_menten": Form("{Vmax} * x / ({Km} + x)", _half_saturations, "negative"),
    "log_logistic": Form(
        "{bottom} + ({top} - {bottom}) / (1 + ({ec50} / x)^{hill})",
        _log_logistic,
        "negative",
        mirror=_bottom_below_top("hill"),
    ),
    "sigmoid": Form(
        "{bottom} + ({top} - {bottom}) / (1 + exp(({middle} - x) * {rate}))",
        lambda x: _steps(x, "rate", "middle"),
        mirror=_bottom_below_top("rate"),
    ),
    "gompertz": Form("{top} * exp(-exp({rate} * ({inflection} - x)))", lambda x: _steps(x, "rate", "inflection")),
    "weibull": Form(
        "{limit} + ({initial} - {limit}) * exp(-(x / {scale})^{shape})",
        lambda x: _steps_in_log(x, "shape", "scale"),
        "negative",
    ),
    "asymptotic": Form("{limit} + ({initial} - {limit}) * exp(-{rate} * x)", lambda x: {"rate": _rates(x)}),
    "biexponential": Form("{a1} * exp(-{k1} * x) + {a2} * exp(-{k2} * x)", _two_rates, mirror=_fast_first, turns=True),
    "gaussian": Form(
        "{height} * exp(-((x - {centre}) / {width})^2 / 2)",
        mirror=lambda b: (b["width"] < 0, {"width": -b["width"]}),
        turns=True,
    ),
    "linear_plateau": Form("{plateau} + {slope} * np.minimum(x - {join}, 0)", _joins),
    "quadratic_plateau": Form("{plateau} + {curvature} * np.minimum(x - {join}, 0)^2", _joins),
}
