"""The variances and covariances of the random effects, and their standard errors."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import NamedTuple

import numpy as np

from glmkit.arrays import Array
from glmkit.errors import listing
from glmkit.estimators.mixed.terms import Varying, by_size
from glmkit.inference.distributions import critical_value
from glmkit.solvers.mixed.criterion import Root
from glmkit.solvers.mixed.search import Minimum


class Component(NamedTuple):
    """The covariance of two columns' effects in a grouping, which is a variance if they are the same."""

    grouping: str
    first: str
    second: str

    @property
    def name(self) -> str:
        return f"var({self.first})" if self.first == self.second else f"cov({self.first}, {self.second})"


RESIDUAL = Component("", "Residual", "Residual")


def components_of(groupings: Sequence[Varying]) -> list[Component]:
    """All that are estimated, in Stata's order: the intercept after the slopes, and the residual variance last."""
    components = []
    for each in groupings:
        sets = [sorted((each.columns[j] for j in span), key="Intercept".__eq__) for span in each.spans]
        columns = sorted(each.columns, key="Intercept".__eq__)
        components += [Component(each.name, column, column) for column in columns]
        components += [Component(each.name, *pair) for own in sets for pair in combinations(own, 2)]
    return [*components, RESIDUAL]


@dataclass(frozen=True, eq=False)
class Variances:
    """The `values` of the components, and how they and theta move with errors that are independent and standard.

    The `slopes` of the values are NaN if they are not identified.
    """

    values: Array
    slopes: Array
    theta_slopes: Array

    @property
    def covariance(self) -> Array:
        return np.asarray(self.slopes.T @ self.slopes)

    @classmethod
    def at(cls, minimum: Minimum, groupings: Sequence[Varying]) -> "Variances":
        components = components_of(groupings)

        def values(roots: Sequence[Root], scale: float) -> Array:
            relative, remaining = {RESIDUAL: 1.0}, iter(roots)
            for each in by_size(groupings):
                for span, loadings in zip(each.spans, each.loadings, strict=True):
                    factor = each.expansion[span] @ loadings @ next(remaining).factor
                    for (a, b), value in np.ndenumerate(factor @ factor.T):
                        relative[Component(each.name, each.columns[span[a]], each.columns[span[b]])] = value
            return np.array([scale * relative[component] for component in components])

        centre = values(minimum.point.roots, minimum.point.scale)
        around = [(values(up.roots, up.scale), values(down.roots, down.scale)) for up, down in minimum.neighbours]
        slopes = minimum.slopes(around, centre) + (0.0 if minimum.is_identified else np.nan)
        thetas = [(up.theta, down.theta) for up, down in minimum.neighbours]
        return cls(centre, slopes, minimum.slopes(thetas, np.zeros_like(minimum.point.theta)))

    def columns(self, components: Sequence[Component], level: float) -> dict[str, Array]:
        """Estimates with their errors and intervals. That of a variance is the interval of its log; 0 has none."""
        values = np.where(self.values == 0, np.nan, self.values)
        std_errors = np.sqrt(self.covariance.diagonal()) + 0.0 * values
        margins = np.outer([-1, 1], critical_value(level, None) * std_errors)
        with np.errstate(over="ignore"):
            logged = values * np.exp(margins / values)
        lower, upper = np.where([each.first == each.second for each in components], logged, values + margins)
        return {"estimate": self.values, "std_error": std_errors, "lower": lower, "upper": upper}


def boundary_notes(minimum: Minimum, groupings: Sequence[Varying]) -> list[str]:
    """What is singular or not identified in a fit."""
    notes, roots = [], iter(minimum.point.roots)
    for each in by_size(groupings):
        for span in each.spans:
            rank, names = np.count_nonzero(next(roots).values), listing(each.columns[j] for j in span)
            if not rank:
                notes.append(f"The variance of {names} by {each.name} is 0, on the boundary: the fit is singular.")
            elif rank < len(span):
                relation = "have a correlation of 1 or -1" if rank == 1 else "are linearly dependent"
                notes.append(f"The effects of {names} by {each.name} {relation}, on the boundary: the fit is singular.")
    if not minimum.is_identified:
        notes.append(
            "The data does not identify every variance, so other values fit as well, and they have no standard errors. "
            "That happens if a grouping is also a fixed factor, or if a slope's column is constant in each level."
        )
    return notes
