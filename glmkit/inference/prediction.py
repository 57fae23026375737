"""Predictions and their intervals, by the delta method, for any number of linear predictors."""

from dataclasses import replace
from functools import partial

import numpy as np
from scipy import special

from glmkit.arrays import Array
from glmkit.core.estimates import Estimates
from glmkit.core.spec import Response
from glmkit.design.basis import Basis
from glmkit.design.blocks import Block
from glmkit.design.rows import Rows
from glmkit.families.distributions import trials
from glmkit.inference.distributions import critical_value
from glmkit.inference.noise import RELATIVE

INTERVAL_COLUMNS = ["estimate", "std_error", "lower", "upper"]
_TINY = 1e-300


def point(estimates: Estimates, kind: str, block: Block) -> Array:
    """The "mean" or the "link" in each row, with a first axis if it has several."""
    predictor = estimates.predictor
    eta, _ = predictor.linearise(block, estimates.theta)
    return predictor.links(eta, block) if kind == "link" else predictor.mean(eta, block)[0]


def residuals(estimates: Estimates, block: Block) -> Array:
    """The response less its mean. A response of categories counts as an indicator of each."""
    means = point(estimates, "mean", block)
    observed = block.y == np.arange(len(means))[:, None] if estimates.spec.response == "categories" else block.y
    return np.asarray(observed - means)


def likeliest(estimates: Estimates, block: Block) -> Array:
    """The position of the likeliest of the `classes` in each row."""
    means = point(estimates, "mean", block)
    return np.asarray(means.argmax(axis=0) if means.ndim > 1 else means >= trials(block) / 2, float)


def interval(estimates: Estimates, kind: str, noise: float, level: float, block: Block) -> Array:
    """The `INTERVAL_COLUMNS` in each row. `noise` is the variance of a new observation of mean weight, or 0."""
    return interval_with(estimates, kind, row_noise(noise, block), level, block)


def row_noise(noise: float, block: Block) -> Array | float:
    """The variance of a new observation in each row, from that of one of mean weight."""
    if not noise or RELATIVE not in block.auxiliary:
        return noise
    return np.where(block.auxiliary[RELATIVE] < 0, np.nan, noise / block.auxiliary[RELATIVE])


def interval_with(estimates: Estimates, kind: str, variance: Array | float, level: float, block: Block) -> Array:
    """The `INTERVAL_COLUMNS` in each row, where this variance adds to that of the predictor.

    If a row has several predictions, they are consecutive along the first axis, for each column in turn.
    """
    predictor = estimates.predictor
    eta, jacobian = predictor.linearise(block, estimates.theta)
    df = estimates.degrees_of_freedom(jacobian.quadratic) if eta.ndim == 1 else estimates.errors.df
    critical = critical_value(level, df)

    def std_error(slopes: Array) -> Array:
        """That of the functions which have these slopes in the predictors."""
        if eta.ndim == 1:
            return np.asarray(np.abs(slopes) * np.sqrt(estimates.variances(jacobian.quadratic) + variance))
        form = partial(np.einsum, "...kn,...jn,kjn->...n", slopes, slopes)
        return np.sqrt(estimates.variances(lambda matrix: form(jacobian.quadratic(matrix))) + variance)

    units = np.eye(len(eta))[:, :, None] if eta.ndim > 1 else np.ones((1, 1))
    if kind == "link":
        links = predictor.links(eta, block)
        # A single link is linear in the predictors, so its slopes are its values at each unit.
        link_slopes = units[: len(links)] if links.ndim > 1 else predictor.links(units, block)
        error = std_error(link_slopes if eta.ndim > 1 else units[0]) + 0.0 * links
        return np.vstack([links, error, links - critical * error, links + critical * error])
    mean, slopes = predictor.mean(eta, block)
    if mean.ndim > 1 or len(estimates.bases) > 1:
        error = std_error(slopes)
        return np.vstack([mean, error, *_ends_in_range(estimates.spec.response, mean, critical * error, block)])
    # The mean moves one way with the first predictor, so an interval for that gives one that stays in range.
    first = slopes if eta.ndim == 1 else slopes[0]
    error = std_error(units[0] if eta.ndim == 1 else np.where(first == 0, units[0], slopes / first))
    ends = [predictor.mean(eta + units[0] * margin, block)[0] for margin in (-critical * error, critical * error)]
    return np.array([mean, np.abs(first) * error, np.minimum(*ends), np.maximum(*ends)])


def _ends_in_range(response: Response, mean: Array, margin: Array, block: Block) -> list[Array]:
    """An interval by the delta method on the logit of a probability, or on the log of a count."""
    if response == "continuous":
        return [mean - margin, mean + margin]
    if response == "count":
        return [mean * np.exp(sign * margin / np.maximum(mean, _TINY)) for sign in (-1, 1)]
    size = trials(block)
    margin = margin / np.maximum(mean * (1 - mean / size), _TINY)
    return [size * special.expit(special.logit(mean / size) + sign * margin) for sign in (-1, 1)]


def estimable(rows: Rows) -> Rows:
    """The rows whose prediction does not depend on which of some collinear columns was omitted."""
    for name in [None, *rows.designs]:
        design = rows if name is None else rows.design(name)
        if (basis := design.basis).null_vector is not None:
            kept = design.rebase(basis.shifted(basis.shift)).where(partial(_is_orthogonal, basis))
            rows = replace(rows, parts=kept.parts, size=kept.size)
    return rows


def _is_orthogonal(basis: Basis, block: Block) -> Array:
    assert basis.null_vector is not None
    effects = basis.null_effects.fitted(block.auxiliary)[0] if basis.null_effects else 0.0
    return np.asarray(np.abs(block.dot(basis.null_vector) + effects) < 1e-5)


def widest(band: Array, rivals: list[Array]) -> Array:
    """The `INTERVAL_COLUMNS` that hold all the rivals'. The standard error counts the distance between estimates."""
    if not rivals:
        return band
    estimates, std_errors, lower, upper = np.stack(rivals, axis=1)
    std_error = np.fmax.reduce(np.hypot(std_errors, estimates - band[0]))
    return np.where(np.isnan(band), np.nan, [band[0], std_error, np.fmin.reduce(lower), np.fmax.reduce(upper)])
