"""Plots of a fit. They import matplotlib when the first is drawn."""

from glmkit.plots import kinds  # noqa: F401
