"""Absorbed effects, `y ~ x | firm + year`: what least squares, instruments and the likelihoods share."""

from glmkit.estimators.absorbed.absorption import Absorption
from glmkit.estimators.absorbed.sampling import absorbing_sample, effect_sizes
from glmkit.estimators.absorbed.within import Within

__all__ = ["Absorption", "Within", "absorbing_sample", "effect_sizes"]
