"""Plots of a fit. They import matplotlib when the first is drawn."""
