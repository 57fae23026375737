"""Plots of a fit. They use only what a result offers its users, and import matplotlib when the first is drawn."""
