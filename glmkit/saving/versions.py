"""Brings the estimates in a file of an older version up to date, where a field's default is not enough."""

from dataclasses import replace

from glmkit.core.estimates import Estimates


def up_to_date(estimates: Estimates, version: int) -> Estimates:
    """The estimates as this release would have saved them, as far as the file tells."""
    return _with_weight_scale(estimates) if version < 2 else estimates


def _with_weight_scale(estimates: Estimates) -> Estimates:
    statistics = estimates.statistics
    kind = statistics.get("weight_type")
    # A likelihood keeps the scale of probability weights.
    if kind == "analytic" or (kind == "probability" and "family" not in statistics):
        scale = statistics["nobs"] / statistics["sum_of_weights"]
        return replace(estimates, design=replace(estimates.design, weight_scale=scale))
    return estimates
