"""Transforms that learn from the estimation sample.

Each has two halves. The learner sees its variables as `Observed` and returns a row-wise function with the plain
numbers that it needs; from then on only those are used, on the sample and on new data alike.
"""

import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

import numpy as np
import pandas as pd
import patsy

from glmkit import limits
from glmkit.arrays import Array
from glmkit.errors import DataError, FormulaError, listing, whole_number
from glmkit.formula.expression import Function


class Observed(Protocol):
    """The values of an expression in the estimation sample, which may lie in several partitions."""

    def reduce(self, summarise: Function, merge: Function = operator.add) -> Any:
        """Summarise each partition's numbers, and merge the summaries."""

    def mean(self, function: Callable[..., Array] | None = None) -> Any:
        """The mean of the values, or of a function of them."""

    def extreme(self, pick: Function) -> object:
        """The `min` or `max`. That of dates is a date."""

    def quantiles(self, shares: Sequence[float]) -> Array:
        """Quantiles by linear interpolation, the default of numpy and R."""

    def dtype(self) -> object:
        """The type of the values."""

    def beside(self, *others: "Observed") -> "Observed":
        """Several variables together, which functions then receive as that many arguments."""


class Frozen(NamedTuple):
    """A row-wise function, and the keyword arguments that were learnt for it."""

    function: Function
    state: dict[str, object]


def variance(x: Observed, ddof: float) -> Any:
    """The variance, about a mean taken first so that nothing cancels."""
    mean = x.mean()
    return x.reduce(lambda values: ((values - mean) ** 2).sum(axis=0)) / (x.reduce(len) - ddof)


def rescaled(x: Array, origin: Array | float, unit: Array | float) -> Array:
    """`x` from a new origin, in new units."""
    return (x - origin) / unit


def center(x: Observed) -> Frozen:
    """`x` less its mean."""
    return Frozen(rescaled, {"origin": x.mean(), "unit": 1.0})


def standardize(x: Observed, center: bool = True, rescale: bool = True, ddof: int = 0) -> Frozen:
    """`x` less its mean, over its standard deviation."""
    unit = np.sqrt(variance(x, ddof)) if rescale else 1.0
    if np.any(unit == 0):
        raise DataError("it is constant in the sample, so it cannot be standardised. Leave it out.")
    return Frozen(rescaled, {"origin": x.mean() if center else 0.0, "unit": unit})


def powers(x: Array, degree: int) -> Array:
    """The columns x, x², ... up to the degree."""
    return np.array([x**power for power in range(1, degree + 1)]).T


def recurrence(x: Any, centres: Sequence[float], norms: Sequence[float]) -> list[Any]:
    """Orthonormal polynomials of `x`, an array or a `Polynomial`, by their three-term recurrence, from degree 0."""
    polynomials = [0 * x, 0 * x + 1 / norms[0]]
    for centre, before, norm in zip(centres, norms, norms[1:], strict=False):
        polynomials.append(((x - centre) * polynomials[-1] - before * polynomials[-2]) / norm)
    return polynomials[1:]


def orthogonal_polynomials(x: Array, centres: Sequence[float], norms: Sequence[float]) -> Array:
    """The columns of R's `poly`."""
    return np.array(recurrence(x, centres, norms)[1:]).T


def poly(x: Observed, degree: int = 1, raw: bool = False) -> Frozen:
    """Polynomials up to `degree`, orthonormal over the sample as in R, or plain powers if `raw`."""
    degree = _width("degree", degree, least=1)
    if raw:
        return Frozen(powers, {"degree": degree})
    centres: list[float] = []
    norms = [float(np.sqrt(x.reduce(len)))]
    mean = x.mean()
    for _ in range(degree):
        centres.append(mean + x.reduce(lambda v: (v - mean) @ recurrence(v, centres, norms)[-1] ** 2))
        norms.append(np.sqrt(x.reduce(lambda v: np.sum(recurrence(v, centres, [*norms, 1.0])[-1] ** 2))))
        if norms[-1] <= 1e-8 * norms[1] + 1e-15 * abs(mean):
            raise DataError(f"degree {degree} needs more than {degree} distinct values. Lower the degree.")
    return Frozen(orthogonal_polynomials, {"centres": centres, "norms": norms})


def b_splines(x: Array, knots: Sequence[float], degree: int, first: int, derivative: int = 0) -> Array:
    """The B-spline basis from column `first`. Past the outer knots, the end pieces continue, as in R."""
    from scipy.interpolate import BSpline

    return BSpline(knots, np.eye(len(knots) - degree - 1)[:, first:], degree)(x, derivative)


def bs(
    x: Observed,
    df: int | None = None,
    knots: Sequence[float] | None = None,
    degree: int = 3,
    include_intercept: bool = False,
    lower_bound: float | None = None,
    upper_bound: float | None = None,
) -> Frozen:
    """B-splines with `df` columns and knots at quantiles, or with the given inner knots."""
    degree = _width("degree", degree, least=0)
    count = _knot_count(df, knots, degree + include_intercept)
    lower, upper = _bounds(x, lower_bound, upper_bound)
    inner = _inside(x.quantiles(_shares(count)) if knots is None else knots, lower, upper)
    all_knots = [*[lower] * (degree + 1), *inner, *[upper] * (degree + 1)]
    return Frozen(b_splines, {"knots": all_knots, "degree": degree, "first": int(not include_intercept)})


def natural_splines(x: Array, knots: Sequence[float], first: int, derivative: int = 0) -> Array:
    """The columns of R's `ns`: cubic B-splines from column `first`, combined to be straight past the outer knots."""
    ends = np.array([knots[0], knots[-1]])
    straight = np.linalg.qr(b_splines(ends, knots, 3, first, derivative=2).T + 0.0, mode="complete")[0][:, 2:]
    inside = np.clip(x, *ends)
    columns = b_splines(inside, knots, 3, first, derivative) @ straight
    if derivative or np.array_equal(x, inside):
        return np.asarray(columns)
    return np.asarray(columns + np.asarray(x - inside)[..., None] * natural_splines(inside, knots, first, 1))


def ns(
    x: Observed,
    df: int | None = None,
    knots: Sequence[float] | None = None,
    intercept: bool = False,
    lower_bound: float | None = None,
    upper_bound: float | None = None,
) -> Frozen:
    """R's natural cubic splines, with `df` columns and knots at quantiles, or with the given inner knots."""
    count = _knot_count(df, knots, 1 + intercept)
    lower, upper = _bounds(x, lower_bound, upper_bound)
    if knots is None and lower_bound is None and upper_bound is None:
        knots = _off_the_ends(x.quantiles(_shares(count)), lower, upper)
    elif knots is None:
        within = x.reduce(lambda v: v[(lower <= v) & (v <= upper)], np.append)
        knots = _off_the_ends(np.quantile(within if len(within) else [lower, upper], _shares(count)), lower, upper)
    inner = _inside(knots, lower, upper)
    if lower in inner or upper in inner:
        raise DataError(f"its knots must lie strictly between {lower:g} and {upper:g}. Lower df, or give knots=.")
    return Frozen(natural_splines, {"knots": [*[lower] * 4, *inner, *[upper] * 4], "first": int(not intercept)})


def _off_the_ends(quantiles: Array, lower: float, upper: float) -> list[float]:
    """As in R, a knot on an end of the range moves an eighth of the way to the nearest other knot."""
    knots = np.array(quantiles, float)
    for end in (lower, upper):
        if len(others := knots[knots != end]):
            knots[knots == end] += (others[np.abs(others - end).argmin()] - end) / 8
    return list(knots.tolist())


def cubic_splines(x: Array, knots: Sequence[float], cyclic: bool, constraints: Array | None) -> Array:
    """patsy's natural or cyclic cubic regression splines, on fixed knots."""
    basis = patsy.cc if cyclic else patsy.cr
    lower, *inner, upper = knots
    known = np.nan_to_num(x, nan=lower, posinf=lower, neginf=lower)
    return np.asarray(basis(known, knots=inner, lower_bound=lower, upper_bound=upper, constraints=constraints))


def _cubic(cyclic: bool) -> Callable[..., Frozen]:
    def learn(
        x: Observed,
        df: int | None = None,
        knots: Sequence[float] | None = None,
        lower_bound: float | None = None,
        upper_bound: float | None = None,
        constraints: Array | str | None = None,
    ) -> Frozen:
        centred = isinstance(constraints, str) and constraints == "center"
        lost = 0 if constraints is None else 1 if centred else len(np.atleast_2d(constraints))
        count = _knot_count(df, knots, 2 - lost - cyclic)
        lower, upper = _bounds(x, lower_bound, upper_bound)
        if knots is None:
            distinct = x.reduce(lambda v: np.unique(v[(lower <= v) & (v <= upper)]), np.union1d)
            knots = np.quantile(distinct, _shares(count)).tolist()
        all_knots = [lower, *_inside(knots, lower, upper), upper]
        if centred:
            constraints = x.mean(lambda values: cubic_splines(values, all_knots, cyclic, None))
        return Frozen(cubic_splines, {"knots": all_knots, "cyclic": cyclic, "constraints": constraints})

    return learn


def tensor_product(*bases: Array, constraints: Array | None) -> Array:
    """patsy's row-wise products of spline bases."""
    return np.asarray(patsy.te(*bases, constraints=constraints))


def te(first: Observed, *others: Observed, constraints: Array | str | None = None) -> Frozen:
    """The tensor product of spline bases."""
    if isinstance(constraints, str) and constraints == "center":
        constraints = first.beside(*others).mean(lambda *bases: tensor_product(*bases, constraints=None))
    return Frozen(tensor_product, {"constraints": constraints})


def in_categories(labels: pd.Series, categories: list[object], ordered: bool) -> pd.Series:
    """The labels as a categorical with just these categories."""
    codes = pd.Index(categories).get_indexer(pd.Index(labels.astype(object)))
    if len(unknown := labels[(codes < 0) & labels.notna().to_numpy()]):
        raise DataError(f"{unknown.iloc[0]!r} is not among the categories {listing(map(repr, categories))}. Recode it.")
    return pd.Series(pd.Categorical.from_codes(codes, pd.Index(categories), ordered), labels.index)


def categories(labels: Observed) -> Frozen | None:
    """The categories that give `g.cat.codes` and `g > 'low'` their meaning, which new data may lack."""
    if not isinstance(dtype := labels.dtype(), pd.CategoricalDtype):
        return None
    return Frozen(in_categories, {"categories": dtype.categories.tolist(), "ordered": bool(dtype.ordered)})


@dataclass(frozen=True)
class Stateful:
    """A class of the user's that follows patsy's protocol for stateful transforms."""

    transform: type

    def __call__(self, *args: object, **kwargs: object) -> object:
        """An instance that has memorised these arguments."""
        instance = self.transform()
        instance.memorize_chunk(*args, **kwargs)
        instance.memorize_finish()
        return instance


def _width(option: str, value: int, least: int) -> int:
    if whole_number(option, value, least) > limits.BASIS_COLUMNS:
        raise FormulaError(f"{option} is {value}, and the limit is {limits.BASIS_COLUMNS}. Lower it.")
    return int(value)


def _knot_count(df: int | None, knots: Sequence[float] | None, columns_without_knots: int) -> int:
    if knots is None and df is None:
        raise FormulaError("a spline needs df= or knots=.")
    if knots is not None:
        _width("the count of knots", np.size(knots), least=0)
    count = None if df is None else _width("df", df, max(columns_without_knots, 1)) - columns_without_knots
    if knots is not None and count not in (None, np.size(knots)):
        raise FormulaError(f"df={df} implies {count} knots, not {np.size(knots)}. Give only one of the two.")
    return count or 0


def _shares(count: int) -> list[float]:
    return [(i + 1) / (count + 1) for i in range(count)]


def _bounds(x: Observed, lower: float | None, upper: float | None) -> tuple[float, float]:
    lower = x.reduce(np.min, min) if lower is None else lower
    upper = x.reduce(np.max, max) if upper is None else upper
    if not lower < upper:
        raise DataError(f"a spline needs a range, but its variable runs from {lower:g} to {upper:g}.")
    return float(lower), float(upper)


def _inside(knots: Sequence[float] | Array, lower: float, upper: float) -> list[float]:
    inner = sorted(float(knot) for knot in np.atleast_1d(knots))
    if inner and not lower <= inner[0] <= inner[-1] <= upper:
        raise DataError(f"its knots must lie between {lower:g} and {upper:g}. Move them, or set the bounds.")
    return inner


LEARNERS: dict[str, Callable[..., Frozen]] = {
    "center": center,
    "standardize": standardize,
    "scale": standardize,
    "poly": poly,
    "bs": bs,
    "ns": ns,
    "cr": _cubic(cyclic=False),
    "cc": _cubic(cyclic=True),
    "te": te,
}
ROW_WISE = (rescaled, powers, orthogonal_polynomials, b_splines, natural_splines, cubic_splines, tensor_product)
