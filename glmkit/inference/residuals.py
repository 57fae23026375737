"""Tests on the residuals of least squares.

Each test is an auxiliary regression, formed from cross products in a pass or two. A curve's Jacobian replaces
the design. Analytic weights first bring the residuals to one variance; frequency weights count each row that often.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from glmkit import limits
from glmkit.arrays import Array, Positions
from glmkit.design.blocks import Block, Jacobian
from glmkit.design.sample import Sample
from glmkit.errors import GlmkitError
from glmkit.inference.hypotheses import Statistic
from glmkit.solvers.cholesky import solve_lower, strong_columns
from glmkit.solvers.contract import Optimum

# An auxiliary column is left out if the earlier ones leave less than this share of its sum of squares.
_COLLINEAR = 1e-11


@dataclass(frozen=True)
class Residuals:
    """The residuals of a least squares fit."""

    sample: Sample
    optimum: Optimum

    @property
    def df(self) -> int:
        return self.sample.nobs - self.optimum.rank

    def _of(self, block: Block) -> tuple[Array, Array, Jacobian]:
        """The residuals, the fitted values and their Jacobian."""
        eta, jacobian = self.optimum.predictor.linearise(block, self.optimum.theta)
        return self.optimum.objective(eta, block).score, eta, jacobian

    def _standardised(self, values: Array, block: Block) -> Array:
        return values if block.weights is None or self.sample.counts_weights else values * np.sqrt(block.weights)

    def _counted(self, values: Array, block: Block) -> Array:
        return block.weigh(values) if self.sample.counts_weights else values

    def _scaler(self, columns: Callable[[Array, Jacobian], Array]) -> Callable[[Array, Jacobian], Array]:
        """The same columns about their means and in units of their range, so that their powers stay apart.

        One that is constant but for rounding becomes 0.
        """

        def summarise(block: Block) -> tuple[Array, Array, Array]:
            values = columns(*self.optimum.predictor.linearise(block, self.optimum.theta))
            return values.sum(axis=1), values.min(axis=1), values.max(axis=1)

        sums, low, high = self.optimum.rows.reduce(
            summarise, lambda a, b: (a[0] + b[0], np.minimum(a[1], b[1]), np.maximum(a[2], b[2]))
        )
        means = sums / self.optimum.rows.size
        units = np.where(high - low > 1e-13 * np.abs(means), high - low, np.inf)
        return lambda eta, jacobian: (columns(eta, jacobian) - means[:, None]) / units[:, None]

    def heteroskedasticity(self, on: str, form: str) -> Statistic:
        """Breusch and Pagan's regression of the squared residuals on the "fitted" values, the "rhs" or its "products".

        The `form` "normal" takes the errors to be so, where Koenker's "iid" and the "fstat" do not.
        """
        columns = self._variance_columns(on)

        def cross_products(block: Block) -> Array:
            residuals, eta, jacobian = self._of(block)
            stacked = columns(eta, jacobian)
            stacked[0], stacked[-1] = 1.0, self._standardised(residuals, block) ** 2
            return np.asarray(self._counted(stacked, block) @ stacked.T)

        gram, n = self.optimum.rows.reduce(cross_products), self.sample.nobs
        centred = gram[1:, 1:] - np.outer(gram[0, 1:], gram[0, 1:]) / n
        (explained, df), total = _explained(centred, gram.diagonal()[1:]), centred[-1, -1]
        if not total > _COLLINEAR * gram[-1, -1] or df >= n - 1:
            raise GlmkitError("The residuals are too few, or all of one size, so their variance cannot be tested.")
        if form == "fstat":
            return Statistic(explained / df / ((total - explained) / (n - df - 1)), df, n - df - 1)
        return Statistic(n * explained / total if form == "iid" else explained / (2 * (gram[0, -1] / n) ** 2), df)

    def _variance_columns(self, on: str) -> Callable[[Array, Jacobian], Array]:
        """What makes the auxiliary columns, with a spare row before and after them."""
        first = int(self.optimum.rows.info.has_intercept)
        if on == "products" and len(self.optimum.theta) - first > limits.WHITE_COLUMNS:
            raise GlmkitError(
                f"White's test takes at most {limits.WHITE_COLUMNS} regressors. Use hettest(rhs=True, iid=True)."
            )
        columns = self._scaler(_fitted if on == "fitted" else lambda _, jacobian: _matrix(jacobian)[first:])
        columns = self._uncorrelated(columns) if on == "products" else columns
        return lambda eta, jacobian: _with_products(columns(eta, jacobian), on == "products")

    def _uncorrelated(self, columns: Callable[[Array, Jacobian], Array]) -> Callable[[Array, Jacobian], Array]:
        """Columns with the same span. Among products of nearly collinear ones, rounding would pass for rank."""

        def cross_products(block: Block) -> Array:
            values = columns(*self.optimum.predictor.linearise(block, self.optimum.theta))
            return np.asarray(values @ values.T)

        gram = self.optimum.rows.reduce(cross_products) / self.optimum.rows.size
        norms = np.sqrt(np.where(gram.diagonal() > 0, gram.diagonal(), 1.0))
        kept, lower = strong_columns(gram / norms / norms[:, None], _COLLINEAR)
        rotation = solve_lower(lower, np.diag(1 / norms)[kept])
        return lambda eta, jacobian: rotation @ columns(eta, jacobian)

    def reset(self) -> Statistic:
        """Ramsey's test of the second to fourth powers of the fitted values."""
        scaled = self._scaler(_fitted)

        def powers(eta: Array, block: Block) -> Array:
            (z,) = scaled(eta, block)
            square = z * z
            return np.array([square, square * z, square * square])

        explained, df, total = self._added(self.optimum, powers)
        if self.df <= df:
            raise GlmkitError("There are too few rows for the RESET test.")
        return Statistic(explained / df / ((total - explained) / (self.df - df)), df, self.df - df)

    def _added(self, optimum: Optimum, columns: Callable[[Array, Block], Array]) -> tuple[float, int, float]:
        """The sum of squares that more columns would explain, their rank, and the residual sum of squares."""

        def cross_products(block: Block) -> tuple[Array, Array]:
            residuals, eta, jacobian = self._of(block)
            stacked = np.vstack([columns(eta, block), residuals])
            weighted = block.weigh(stacked)
            return weighted @ stacked.T, jacobian.tdot(weighted)

        among, across = optimum.rows.reduce(cross_products)
        return *_explained(among - across.T @ optimum.bread @ across, among.diagonal()), among[-1, -1]

    def _series(self, purpose: str) -> Array:
        if self.sample.counts_weights:
            raise GlmkitError(f"{purpose} needs one row for each period, which frequency weights do not give.")
        return self.optimum.rows.collect(lambda block: self._standardised(self._of(block)[0], block), purpose)

    def _earlier(self, steps: int) -> Positions:
        """For each row of the fit, the one `steps` periods before it, or -1."""
        table, part = self.sample.tables.only("a lag"), self.optimum.rows.parts.only("a lag")
        if table.time_spec.variables:
            return table.timeline.take(part.positions).earlier(steps)
        return np.maximum(np.arange(-steps, part.size - steps), -1)

    def durbin_watson(self) -> float:
        """The sum of squared changes in the residual, over its sum of squares."""
        series = self._series("dwatson()")
        if self.sample.design.time_spec.variables:
            earlier = self._earlier(1)
            changes = (series - series[earlier])[earlier >= 0]
        else:
            changes = np.diff(series)
        if not len(changes):
            raise GlmkitError("No two rows of the fit are one period apart. Check time= and freq=.")
        return float(changes @ changes / (series @ series))

    def breusch_godfrey(self, lags: int) -> Statistic:
        """N R² from the residuals on the regressors and their own lags, which are 0 where there are none."""
        if lags >= self.df:
            raise GlmkitError(f"lags={lags} must be less than the {self.df:,} residual degrees of freedom.")
        series, rows = np.append(self._series("bgodfrey()"), 0.0), self.optimum.rows
        for lag in range(lags):
            rows = rows.with_vector(f"lag{lag}", series[self._earlier(lag + 1)], "bgodfrey()")

        def lagged(eta: Array, block: Block) -> Array:
            columns = [block.auxiliary[f"lag{lag}"] for lag in range(lags)]
            return np.asarray(columns / self._standardised(np.ones(len(eta)), block))

        explained, df, total = self._added(replace(self.optimum, rows=rows), lagged)
        return Statistic(self.sample.nobs * explained / total, df)

    def shape(self) -> tuple[float, float]:
        """The skewness and the kurtosis."""

        def powers(block: Block) -> Array:
            e = self._standardised(self._of(block)[0], block)
            counted, square = self._counted(e, block), e * e
            return np.array([counted.sum(), counted @ e, counted @ square, (counted * e) @ square])

        mean, second, third, fourth = self.optimum.rows.reduce(powers) / self.sample.nobs
        variance = second - mean**2
        skewness = (third - 3 * mean * second + 2 * mean**3) / variance**1.5
        return float(skewness), float((fourth - 4 * mean * third + 6 * mean**2 * second - 3 * mean**4) / variance**2)


def _explained(gram: Array, squares: Array) -> tuple[float, int]:
    """The last column's sum of squares that the others explain, and their rank. `squares` are the columns' sizes."""
    norms = np.sqrt(np.where(squares[:-1] > 0, squares[:-1], 1.0))
    kept, lower = strong_columns(gram[:-1, :-1] / norms / norms[:, None], _COLLINEAR)
    if not len(kept):
        raise GlmkitError("The test has nothing to add: the fitted values are constant, or the model is saturated.")
    projection = solve_lower(lower, (gram[-1, :-1] / norms)[kept])
    return float(projection @ projection), len(kept)


def _fitted(eta: Array, _: Jacobian) -> Array:
    return eta[None]


def _matrix(jacobian: Jacobian) -> Array:
    if not isinstance(jacobian, Block):
        raise GlmkitError("This model has no single set of regressors. Use hettest() on the fitted values.")
    return jacobian.matrix()


def _with_products(columns: Array, products: bool) -> Array:
    width = len(columns)
    pairs = width * (width + 1) // 2 if products else 0
    stacked = np.empty((width + pairs + 2, columns.shape[1]))
    stacked[1 : width + 1] = columns
    row = width + 1
    for j in range(width if products else 0):
        np.multiply(columns[j:], columns[j], out=stacked[row : row + width - j])
        row += width - j
    return stacked
