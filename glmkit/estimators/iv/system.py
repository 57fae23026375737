"""All the columns of a model with instruments, as coordinates on orthonormal axes.

The first axes span the exogenous regressors, and the next what the excluded instruments add. The others span what
is left of the endogenous regressors and the response. A projection then only drops coordinates, and every estimate
is algebra on small matrices. Only robust covariances read the rows again.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from glmkit.arrays import Array, Positions
from glmkit.core.call import ModelCall
from glmkit.core.options import Options
from glmkit.design.basis import Basis
from glmkit.design.blocks import Block, Jacobian
from glmkit.design.projection import Projection
from glmkit.design.rows import Rows
from glmkit.design.sample import Sample
from glmkit.errors import DataError
from glmkit.estimators.absorbed import Absorption, Within
from glmkit.estimators.iv.columns import Columns
from glmkit.inference.covariance import Covariance, covariance
from glmkit.solvers.cholesky import cholesky, solve_lower
from glmkit.solvers.conditioning import Conditioned, condition
from glmkit.solvers.contract import Derivatives, Linear, Optimum

_PURPOSE = "vce='bootstrap'"
# A resample has lost an instrument if it leaves less than this share of its sum of squares.
_LOST = 1e-10
_RIDGE = 1e-13


@dataclass(frozen=True, eq=False)
class System:
    """Each column of `axes` holds the coefficients of one axis on the working columns of `rows`.

    `included` axes span the exogenous regressors, and the first `instruments` axes all the instruments.
    `regressors` has a column of coordinates for each working column of `basis`, and `endogenous` says which of those
    are endogenous. The `response` is less its `origin`. With absorbed effects, the rows are those of `within`.
    """

    sample: Sample
    options: Options
    columns: Columns
    within: Within | None
    rows: Rows
    factor: Conditioned
    axes: Array
    included: int
    instruments: int
    basis: Basis
    regressors: Array
    endogenous: Positions
    response: Array
    origin: float

    @property
    def excluded(self) -> slice:
        """The axes that the excluded instruments add."""
        return slice(self.included, self.instruments)

    @property
    def excluded_count(self) -> int:
        return self.instruments - self.included

    @property
    def surplus(self) -> int:
        """The number of over-identifying restrictions."""
        return self.excluded_count - len(self.endogenous)

    @property
    def identity(self) -> Array:
        """The coordinates of the axes themselves."""
        return np.eye(len(self.response))

    def own_column(self, position: int) -> Array:
        """The coordinates of a column of the joint design, less its shift."""
        return _coordinates(self.factor, self.rows.basis, np.eye(len(self.factor.shift), 1, -position))[:, 0]

    def df_resid(self, count: int) -> int:
        """That of a regression on these rows with `count` coefficients, of which effects replace the intercept."""
        return self.sample.nobs - count - (self.within.absorption.df_absorbed - 1 if self.within else 0)

    def regression(self, regressors: Array, residual: Array) -> Optimum:
        """What inference needs of a regression on orthonormal regressors, from their coordinates and the residual's."""
        predictor, width = _Combined(self.axes @ regressors, self.axes @ residual), regressors.shape[1]
        return Optimum(self.rows, predictor, _residual_as_score, np.zeros(width), np.eye(width))

    def sampling(
        self,
        scores: Array,
        residual: Array,
        bread: Array,
        count: int,
        refit: Callable[["System"], Array],
        small: bool = True,
    ) -> Covariance:
        """The covariance of estimates that make some `scores` orthogonal to a `residual`, both as coordinates.

        `count` is the number of coefficients in the whole regression. `refit` gives the estimates in a resample.
        """
        df = self.df_resid(count)
        squares = residual @ residual
        variance = squares / (df if small else self.sample.nobs) if df > 0 else np.nan
        optimum = self.regression(scores, residual)
        optimum = replace(optimum, bread=bread, dispersion=variance, lost_df=count, small_sample=small)
        optimum = self.within.adjusted(optimum) if self.within else optimum
        return covariance(self.sample, optimum, self.options, df if small else None, partial(self._refitted, refit))

    def moment_covariance(self, axes: slice, residual: Array) -> Array:
        """The covariance of the sums of some axes times a residual, with no small-sample factor."""
        options = self.options
        kind = "cluster" if self.sample.clusters else "hac" if options.vce == "hac" else "robust"
        plain = replace(self, options=replace(options, vce=kind, reps=None, seed=None))
        scores = self.identity[:, axes]
        return plain.sampling(scores, residual, np.eye(scores.shape[1]), 0, lambda _: residual, False).covariance

    def _refitted(self, refit: Callable[["System"], Array], resample: Rows) -> Array:
        if not self.within:
            return refit(self._reweighted(resample))

        def net_of_effects(rows: Rows) -> Array:
            return refit(self._reweighted(replace(resample, parts=rows.parts, info=rows.info.with_response)))

        return self.within.refitting(net_of_effects)(resample.rebase(self.factor.basis(self.columns.joint.width)))

    def _reweighted(self, rows: Rows) -> "System":
        """The same columns under the weights of a resample."""
        gram = self.axes.T @ rows.reduce(Block.weighted_gram) @ self.axes
        # The later axes may coincide in a resample that still identifies every coefficient.
        gram[self.instruments :, self.instruments :] += _RIDGE * np.eye(len(gram) - self.instruments)
        lower = cholesky(gram)
        if lower is None or (lower.diagonal()[: self.instruments] ** 2 < _LOST).any():
            raise DataError("These rows do not identify every coefficient.")
        return replace(
            self,
            rows=self._for_squared_scores(rows),
            axes=solve_lower(lower, self.axes.T).T,
            regressors=lower.T @ self.regressors,
            response=lower.T @ self.response,
        )

    def _for_squared_scores(self, rows: Rows) -> Rows:
        """Weights under which a score that is drawn twice adds twice its square to a covariance, not four times."""
        if self.sample.counts_weights and not self.sample.clusters:
            return rows
        drawn = rows.parts.only(_PURPOSE)
        own = self.rows.parts.only(_PURPOSE).auxiliary.get("weights", 1.0)
        return rows.with_vector("weights", np.sqrt(drawn.among_used(drawn.auxiliary["weights"] * own)), _PURPOSE)


@dataclass(frozen=True, eq=False)
class _Combined(Linear):
    """Gives a `residual` as its predictor and the `scores` as its Jacobian. Both combine the columns of a block."""

    scores: Array
    residual: Array

    def linearise(self, block: Block, theta: Array) -> tuple[Array, Jacobian]:
        height, width = self.scores.shape
        # Sums by cluster are quicker from columns that are written out, and so is all work on a few.
        if not block.coded and (2 * width < height or "cluster0" in block.auxiliary):
            return block.dot(self.residual), Block(block.dot(self.scores))
        coding = self.scores if block.coding is None else block.coding @ self.scores
        return block.dot(self.residual), Block(block.dense, block.coded, coding)


def _residual_as_score(residual: Array, block: Block) -> Derivatives:
    return Derivatives(residual, residual, 1.0)


def system_of(call: ModelCall, sample: Sample, columns: Columns) -> System:
    """Condition the columns, which takes one pass unless some are nearly collinear or effects are absorbed."""
    given = Rows(sample.rows.parts, columns.joint, Basis.unshifted(columns.joint.width), sample.rows.size)
    within = Absorption.of(call, sample).partial_out(given) if call.parts.effects else None
    net = within.rows if within else given
    joint, single, width = net.under(net.info.with_response), columns.single_precision(sample), columns.regressors.width
    factor = condition(joint, single)
    own = np.append(np.arange(width), columns.joint.width)
    info = replace(columns.regressors, projection=leading(within.columns, width)) if within else columns.regressors
    structural = Rows(joint.parts, info.with_response, Basis.shifted(factor.shift[own]), joint.size)
    basis = condition(structural, single[:width], known=factor.gram[np.ix_(own, own)]).basis(width)
    rows = joint.rebase(factor.basis(joint.width))
    axes = (solve_lower(factor.lower, np.eye(len(factor.kept))) / factor.norms).T[factor.kept.argsort()]
    shifted = np.zeros((joint.width, len(basis.kept) + 1))
    shifted[:width, :-1] = replace(basis, shift=np.zeros(width)).expand(np.eye(len(basis.kept)))
    shifted[-1, -1] = 1.0
    coordinates = _coordinates(factor, rows.basis, shifted)
    included = int(np.isin(factor.kept, columns.exogenous).sum())
    return System(
        sample,
        call.options,
        columns,
        within,
        rows,
        factor,
        axes,
        included,
        included + int(np.isin(factor.kept, columns.excluded).sum()),
        basis,
        coordinates[:, :-1],
        np.flatnonzero(np.isin(basis.kept, columns.endogenous)),
        coordinates[:, -1],
        float(factor.shift[-1]),
    )


def _coordinates(factor: Conditioned, basis: Basis, shifted: Array) -> Array:
    """Those of some combinations of the shifted columns, each given as a column of coefficients."""
    for j in factor.combinations.keys() - set(factor.kept.tolist()):
        # An omitted column equals a combination of the others.
        shifted = shifted - np.outer(factor.combinations[j], shifted[j])
    working = basis.working(shifted)[np.searchsorted(basis.kept, factor.kept)]
    return np.asarray(factor.lower.T @ (working * factor.norms[:, None]))


def leading(projection: Projection, count: int) -> Projection:
    """The fit of only the first columns on the effects."""
    coefficients, sizes, spreads = projection.coefficients, projection.sizes, projection.spreads
    return Projection(projection.indicators, coefficients[:count], sizes[:count], spreads[:count])
