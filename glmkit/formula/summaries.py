"""Summaries of a variable inside a formula, such as `x.mean()`: taken over the sample, then frozen."""

from collections.abc import Callable
from typing import Any

import numpy as np

from glmkit.formula.transforms import Observed, variance


def _quantile(x: Observed, q: Any = 0.5) -> Any:
    found = x.quantiles(np.atleast_1d(q).tolist())
    return found if np.ndim(q) else found[0]


def sd(x: Any) -> Any:
    """R's standard deviation, which divides by n - 1."""
    return np.std(x, ddof=1)


def var(x: Any) -> Any:
    """R's variance, which divides by n - 1."""
    return np.var(x, ddof=1)


_SHARED: dict[str, Callable[..., Any]] = {
    "mean": lambda x: x.mean(),
    "sum": lambda x: x.reduce(np.sum),
    "min": lambda x: x.extreme(min),
    "max": lambda x: x.extreme(max),
    "median": lambda x: _quantile(x),
    "quantile": _quantile,
}

# pandas divides a variance by n - 1, and numpy by n.
METHODS: dict[str, Callable[..., Any]] = _SHARED | {
    "var": lambda x, ddof=1: variance(x, ddof),
    "std": lambda x, ddof=1: np.sqrt(variance(x, ddof)),
}
_NUMPY: dict[str, Callable[..., Any]] = _SHARED | {
    "var": lambda x, *, ddof=0: variance(x, ddof),
    "std": lambda x, *, ddof=0: np.sqrt(variance(x, ddof)),
    "percentile": lambda x, q: _quantile(x, np.divide(q, 100)),
}
FUNCTIONS: dict[Any, Callable[..., Any]] = {
    **{getattr(np, prefix + name): learn for name, learn in _NUMPY.items() for prefix in ("", "nan")},
    **{builtin: _SHARED[builtin.__name__] for builtin in (min, max, sum)},
    sd: METHODS["std"],
    var: METHODS["var"],
}
