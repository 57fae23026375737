"""Nonlinear least squares: a curve, a descent from one point, and a search for the point to descend from."""
