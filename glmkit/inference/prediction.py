"""Predictions and their intervals, by the delta method on the scale of the linear predictor."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from glmkit.arrays import Array
from glmkit.core.estimates import Estimates
from glmkit.design.blocks import Block
from glmkit.design.rows import Rows
from glmkit.inference.distributions import critical_value
from glmkit.inference.noise import RELATIVE

INTERVAL_COLUMNS = ["estimate", "std_error", "lower", "upper"]


def point(estimates: Estimates, kind: str, block: Block) -> Array:
    """The "mean" or the "link" in each row."""
    eta, _ = estimates.predictor.linearise(block, estimates.theta)
    return eta if kind == "link" else estimates.predictor.mean(eta, block)[0]


def interval(estimates: Estimates, kind: str, noise: float, level: float, block: Block) -> Array:
    """The `INTERVAL_COLUMNS` in each row. `noise` is the variance of a new observation of mean weight, or 0."""
    return interval_with(estimates, kind, row_noise(noise, block), level, block)


def row_noise(noise: float, block: Block) -> Array | float:
    """The variance of a new observation in each row, from that of one of mean weight."""
    if not noise or RELATIVE not in block.auxiliary:
        return noise
    return np.where(block.auxiliary[RELATIVE] < 0, np.nan, noise / block.auxiliary[RELATIVE])


def interval_with(estimates: Estimates, kind: str, variance: Array | float, level: float, block: Block) -> Array:
    """The `INTERVAL_COLUMNS` in each row, where this variance adds to that of the linear predictor."""
    eta, jacobian = estimates.predictor.linearise(block, estimates.theta)
    std_error = np.sqrt(estimates.variances(jacobian.quadratic) + variance)
    margin = critical_value(level, estimates.errors.df) * std_error
    if kind == "link":
        return np.array([eta, std_error, eta - margin, eta + margin])
    mean, slope = estimates.predictor.mean(eta, block)
    ends = [estimates.predictor.mean(end, block)[0] for end in (eta - margin, eta + margin)]
    return np.array([mean, np.abs(slope) * std_error, np.minimum(*ends), np.maximum(*ends)])


def estimable(rows: Rows) -> Rows:
    """The rows whose prediction does not hang on which of some collinear columns was omitted."""
    null_vector = rows.basis.null_vector
    if null_vector is None:
        return rows
    kept = rows.rebase(rows.basis.shifted(rows.basis.shift)).where(partial(_clear_of, null_vector))
    return replace(rows, parts=kept.parts, size=kept.size)


def _clear_of(null_vector: Array, block: Block) -> Any:
    return np.abs(block.dot(null_vector)) < 1e-5
