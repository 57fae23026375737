"""Distributions and links, as the objectives and predictors that the solvers take."""
