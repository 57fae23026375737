"""The principal components of the standardised regressors, which ridge and PCR both use.

With Z = UDV', least squares gives component j the coefficient (U'y)_j / d_j. Each biased estimator keeps a *share* of
it: ridge keeps d_j^2 / (d_j^2 + penalty), and PCR all of the first few and none of the rest.
"""

from dataclasses import dataclass

import numpy as np

from glmkit.arrays import Array, Mask
from glmkit.design.rows import Rows
from glmkit.solvers.qr import centred

# Cross products square the condition number, so they are trusted only where they keep ten digits.
_WELL_CONDITIONED = 1e-6
# A singular value below this share of the largest is rounding error.
_NEGLIGIBLE = 1e-11


@dataclass(frozen=True)
class Spectrum:
    """`means` and `spreads` are those of the shifted regressors and, last, the response; a constant's spread is 0.

    `loadings` is V, `singular` is D and `effects` is U'y. `ssr` is what no component explains.
    Without an intercept nothing is centred, and a spread is a root mean square.
    """

    has_intercept: bool
    means: Array
    spreads: Array
    loadings: Array
    singular: Array
    effects: Array
    ssr: float

    @classmethod
    def of(cls, root: Array, rows: Rows, total_weight: float) -> "Spectrum":
        """From a root of some of these rows, whose last column is the response."""
        first = int(rows.info.has_intercept)
        noise = 1e-9 * _norms(root) + 1e-14 * np.abs(rows.basis.shift) * np.sqrt(total_weight)
        means, root = centred(root) if first else (np.zeros(rows.width), root)
        norms = _norms(root)
        spreads = np.where(norms > noise[first:], norms / np.sqrt(total_weight), 0.0)
        left, singular, loadings = _decomposed(root[:, :-1] * _reciprocal(spreads[:-1]))
        effects = root[:, -1] @ left
        residuals = root[:, -1] - left @ effects
        ssr = float(residuals @ residuals) if len(root) > len(singular) else 0.0
        return cls(bool(first), means, spreads, loadings, singular, effects, ssr)

    @property
    def rank(self) -> int:
        return len(self.singular)

    @property
    def tss(self) -> float:
        return self.ssr + float(self.effects @ self.effects)

    @property
    def varying(self) -> Mask:
        """Which columns of the design have a coefficient."""
        return np.append(np.ones(int(self.has_intercept), bool), self.spreads[:-1] > 0)

    def combination(self, standardised: Array) -> Array:
        """Coefficients of the shifted design from those of the standardised regressors, a column for each set."""
        slopes = standardised * _reciprocal(self.spreads[:-1, None])
        return np.vstack([-self.means[:-1] @ slopes, slopes]) if self.has_intercept else slopes

    def coefficients(self, shares: Array) -> Array:
        """Those of the shifted response on the shifted design, a column for each row of `shares`."""
        theta = self.combination(self.loadings @ (shares * self.effects / self.singular).T)
        theta[0] += self.means[-1]
        return theta

    def residual_squares(self, lost: Array) -> Array:
        """The sum of squared residuals for each row of shares that are `lost`, that is, not kept."""
        return np.asarray(self.ssr + lost**2 @ self.effects**2)


def _norms(matrix: Array) -> Array:
    return np.asarray(np.sqrt(np.einsum("ij,ij->j", matrix, matrix)))


def _reciprocal(spreads: Array) -> Array:
    return 1 / np.where(spreads > 0, spreads, np.inf)


def _decomposed(matrix: Array) -> tuple[Array, Array, Array]:
    """U, D and V, without the directions in which the matrix is zero."""
    if matrix.shape[0] < matrix.shape[1]:
        return _decomposed(matrix.T)[::-1]
    values, right = np.linalg.eigh(matrix.T @ matrix)
    if len(values) and values[0] > _WELL_CONDITIONED * values[-1]:
        singular, right = np.sqrt(values[::-1]), right[:, ::-1].copy()
        return matrix @ right / singular, singular, right
    left, singular, right = np.linalg.svd(matrix, full_matrices=False)
    real = singular > _NEGLIGIBLE * singular.max(initial=0.0)
    return left[:, real], singular[real], right[real].T
