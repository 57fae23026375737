"""Least squares in many runs of rows at once: the cross products of each, and one batched factorisation."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from glmkit.arrays import Array, Mask, Positions
from glmkit.design.blocks import Block
from glmkit.design.rows import Rows

# A run is solved here only if this share of each column's sum of squares is its own, so that 11 digits survive.
_OWN_SHARE = 1e-4
# A column that varies by less than this share of its size may be constant but for rounding, in single precision.
_LEAST_SPREAD = 1e-5
_ENTRIES_AT_ONCE = 1 << 19


class RunSolutions(NamedTuple):
    """The coefficients of each run, and their classical standard errors. Only those that are `solved` hold."""

    solved: Mask
    params: Array
    std_errors: Array


def solve_runs(rows: Rows, edges: Positions, nobs: Array) -> RunSolutions:
    """Fit the rows from each edge to the next. A run that is nearly collinear, or fitted exactly, is left unsolved."""
    grams, shifts = _cross_products(rows, edges)
    width = rows.width
    squares = np.einsum("gii->gi", grams)
    solved = (nobs > width) & (squares > grams[:, :1, 0] * (_LEAST_SPREAD * shifts) ** 2).all(axis=1)
    solved &= np.isfinite(squares).all(axis=1)
    norms = np.sqrt(np.where(solved[:, None], squares, 1.0))
    scaled = np.where(solved[:, None, None], grams / norms[:, None] / norms[:, :, None], np.eye(width + 1))
    # The ridge is below rounding error where it matters, and keeps a singular run from stopping the others.
    inverse = np.linalg.inv(scaled + 1e-15 * np.eye(width + 1))
    inflation = np.einsum("gii->gi", inverse)
    solved &= ((inflation > 0) & (inflation * _OWN_SHARE < 1)).all(axis=1)
    inverse = np.where(solved[:, None, None], inverse, np.eye(width + 1)) / norms[:, None] / norms[:, :, None]
    # The inverse of [X y]'[X y] holds 1 / SSR in its corner, and -b / SSR beside that.
    ssr = 1 / inverse[:, -1, -1]
    params = -inverse[:, -1, :-1] * ssr[:, None]
    bread = inverse[:, :-1, :-1] - params[:, None] * params[:, :, None] / ssr[:, None, None]
    variances = np.einsum("gii->gi", bread).copy()
    if rows.info.has_intercept:
        origin = np.eye(1, width) - shifts[:, :-1]
        params[:, 0] = np.einsum("gi,gi->g", origin, params) + shifts[:, -1]
        variances[:, 0] = np.einsum("gi,gij,gj->g", origin, bread, origin)
    scale = ssr / np.maximum(nobs - width, 1)
    return RunSolutions(solved, params, np.sqrt(np.abs(variances) * scale[:, None]))


def _cross_products(rows: Rows, edges: Positions) -> tuple[Array, Array]:
    """Those of the columns and the response in each run, less the run's means if there is an intercept."""
    width, count = rows.width + 1, len(edges) - 1
    grams, shifts = np.zeros((count, width, width)), np.zeros((count, width))
    is_weighted = "weights" in rows.parts.only("a fit by group").auxiliary
    filled = np.flatnonzero(np.diff(edges))
    for runs in np.split(filled, np.flatnonzero(np.diff(edges[filled] * width // _ENTRIES_AT_ONCE)) + 1):
        own = np.append(edges[runs], edges[runs[-1] + 1])
        stacked = rows.at(np.arange(own[0], own[-1]), "a fit by group").collect(_stacked, "a fit by group")
        columns, own = stacked[:width], own - own[0]
        if rows.info.has_intercept:
            means = np.add.reduceat(columns[1:], own[:-1], axis=1) / np.diff(own)
            columns[1:] -= np.repeat(means, np.diff(own), axis=1)
            shifts[runs, 1:] = means.T
        if is_weighted:
            columns *= np.sqrt(stacked[-1])
        for run, (start, stop) in zip(runs.tolist(), pairwise(own.tolist()), strict=True):
            part = columns[:, start:stop]
            np.dot(part, part.T, out=grams[run])
    return grams, shifts


def _stacked(block: Block) -> Array:
    return np.vstack([block.matrix(), block.y, *([] if block.weights is None else [block.weights])])
