"""The pairs bootstrap. A resample is the same rows with other weights, so nothing is copied."""

from collections.abc import Callable

import numpy as np

from glmkit.arrays import Array
from glmkit.core.estimates import CovarianceInfo
from glmkit.design.groups import group_sizes
from glmkit.design.rows import Rows
from glmkit.design.sample import Sample
from glmkit.errors import DataError, GlmkitError
from glmkit.inference.clusters import cluster_ways
from glmkit.progress import progress
from glmkit.solvers.contract import Optimum

_PURPOSE = "vce='bootstrap'"


def bootstrap(
    sample: Sample, optimum: Optimum, refit: Callable[[Rows], Array], reps: int, seed: int
) -> tuple[Array, CovarianceInfo]:
    """The covariance of theta over resamples of the rows, or of whole clusters or units.

    `refit` raises a `GlmkitError` for a resample that cannot identify every coefficient; as in Stata, it is left out.
    """
    role, way = next(iter(cluster_ways(sample, optimum).items()), (None, None))
    resample = _resampler(sample, optimum.rows, role, np.random.default_rng(seed))
    estimates = []
    failure = None
    for _ in progress(range(reps), "Bootstrap"):
        try:
            estimates.append(refit(optimum.rows.with_vector("weights", resample(), _PURPOSE)))
        except GlmkitError as error:
            failure = error
    if len(estimates) < max(reps / 2, 2):
        raise DataError(
            f"Only {len(estimates)} of {reps} resamples could be fitted. In the last that failed: {failure} "
            "If a level of a factor is rare, merge it with another; or use vce='robust' without reps= and seed=."
        )
    count = f"{reps:,}" if len(estimates) == reps else f"{len(estimates):,} complete of {reps:,}"
    clusters = ((way.title, int(np.count_nonzero(group_sizes(optimum.rows, role, way.size)))),) if role and way else ()
    within = "".join(f" based on {size:,} clusters in {title}" for title, size in clusters)
    errors = CovarianceInfo("bootstrap", None, "Bootstrap", f"({count} replications{within})", clusters)
    return np.atleast_2d(np.cov(estimates, rowvar=False)), errors


def _resampler(sample: Sample, rows: Rows, role: str | None, random: np.random.Generator) -> Callable[[], Array]:
    part = rows.parts.only(_PURPOSE)
    weights = part.auxiliary["weights"][part.positions] if sample.weighting else np.ones(rows.size)
    if sample.counts_weights and not role:
        return lambda: random.multinomial(sample.nobs, weights / weights.sum(dtype=float)).astype(float)
    units = np.arange(rows.size)
    if role:
        units = np.unique(part.labels[role][part.positions], return_inverse=True)[1]
    count = int(units.max()) + 1
    if count < 2:
        raise DataError("The bootstrap needs at least two rows or clusters to draw from.")
    return lambda: weights * np.bincount(random.integers(count, size=count), minlength=count)[units].astype(float)
