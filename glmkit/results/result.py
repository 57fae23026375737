"""The result of any fit."""

from glmkit.results.after import AfterEstimation


class Result(AfterEstimation):
    """A fitted model, which cannot be changed. It prints as Stata's table; `dir(fit)` lists its statistics."""
