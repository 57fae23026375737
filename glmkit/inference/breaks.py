"""Inference about breakpoints that were searched for: is there one, where may it lie, and how many are there?

A breakpoint is not identified when there is no break, so the largest F over the candidates does not follow
an F distribution (Davies, 1987), and the tabulated ones assume regressors without a trend. Its distribution
is simulated instead, with the regressors held fixed (Hansen, 2000).
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from glmkit.arrays import Array, Positions
from glmkit.inference.distributions import f_tail
from glmkit.progress import progress

# Draws errors under the null hypothesis, a row for each draw, given the residuals without a break.
ErrorSampler = Callable[[np.random.Generator, Array, int], Array]

_DRAWS = 1999
# With this many draws above the statistic, its p-value is known to a tenth of itself (Besag and Clifford).
_ENOUGH_ABOVE = 100
_MOST_RHO = 0.99


def shuffled_errors(random: np.random.Generator, residuals: Array, count: int) -> Array:
    """The residuals in random order, for errors that are independent and alike."""
    return random.permuted(np.broadcast_to(residuals, (count, len(residuals))), axis=1)


def wild_errors(groups: Positions) -> ErrorSampler:
    """The residuals, with one random sign for each group of rows."""
    return lambda random, residuals, count: (
        residuals * (2 * random.integers(2, size=(count, groups.max() + 1), dtype=np.int8) - 1)[:, groups]
    )


def serial_errors(order: Positions, lags: int) -> ErrorSampler:
    """Errors with the residuals' first-order autoregression, and Bartlett's weights on what that leaves."""

    def draw(random: np.random.Generator, residuals: Array, count: int) -> Array:
        from scipy.signal import lfilter

        rho, shocks = _autoregression(residuals[order])
        # Moving sums of independent draws are correlated as Bartlett's kernel (Shao, 2010).
        totals = random.standard_normal((count, len(order) + lags + 1)).cumsum(axis=1)
        errors = np.empty((count, len(order)))
        errors[:, order] = lfilter([1], [1, -rho], shocks * (totals[:, lags + 1 :] - totals[:, : -lags - 1]))
        return errors

    return draw


@dataclass(frozen=True)
class BreakScores:
    """What a break at each of some candidates would explain of any response. Rows carry their root weights."""

    basis: Array  # orthonormal, of the model without a break
    changing: Array  # the columns whose coefficients break
    starts: Positions  # the first row after each candidate
    whitening: Array  # for each candidate, from sums over the changing columns to independent scores

    @classmethod
    def of(cls, basis: Array, changing: Array, starts: Positions, mixes: Array) -> "BreakScores":
        """A candidate adds the columns `mixes @ changing`, from its first row on."""
        own, shared = (
            mixes @ np.array([_onwards(other * column, starts) for column in changing]).transpose(2, 0, 1)
            for other in (changing, basis)
        )
        own = own @ mixes.mT
        sizes, directions = np.linalg.eigh(own - shared @ shared.mT)
        real = sizes > 1e-12 * np.trace(own, axis1=1, axis2=2)[:, None]
        return cls(basis, changing, starts, directions.mT @ mixes / np.sqrt(np.where(real, sizes, np.inf))[..., None])

    @property
    def df(self) -> int:
        """The number of coefficients that a break adds."""
        return int(self.whitening.any(axis=2).sum(axis=1).max())

    def largest_share(self, responses: Array) -> Array:
        """For each response, the most that one break explains of what the model without it leaves."""
        residuals = responses - responses @ self.basis.T @ self.basis
        sums = np.array([_onwards(residuals * column, self.starts) for column in self.changing])
        gains = np.square(self.whitening @ sums.transpose(2, 0, 1)).sum(axis=1).max(axis=0)
        totals = np.einsum("rn,rn->r", residuals, residuals)
        return np.asarray(gains / np.where(totals > 0, totals, np.inf)).clip(max=1)

    def test(
        self, residuals: Array, best: float, places: int, errors: Sequence[ErrorSampler]
    ) -> tuple[float, tuple[int, int], float]:
        """The largest F, its degrees of freedom, and its largest p-value under any of these errors.

        `best` is the share that the best of all the `places` explains. The candidates may be fewer, so the p-value
        compares their own best in the data and in each draw.
        """
        share, df = self.largest_share(residuals[None])[0], (self.df, len(residuals) - len(self.basis) - self.df)
        best = max(best, share)
        statistic = best / (1 - best) * df[1] / df[0] if best < 1 else np.inf
        p_value = max(self._simulate(share, residuals, draw) for draw in errors)
        if shuffled_errors in errors and p_value <= 1 / (_DRAWS + 1):
            # Below the least p-value that the draws can give, Bonferroni's bound is used.
            p_value = min(p_value, max(places, len(self.starts)) * f_tail(statistic, *df))
        return float(statistic), df, float(p_value)

    def _simulate(self, share: float, residuals: Array, errors: ErrorSampler) -> float:
        random, step, above = np.random.default_rng(0), min(max(500_000 // len(residuals), 1), 250), 0
        for done in progress(range(0, _DRAWS, step), "Break test"):
            count = min(step, _DRAWS - done)
            above += int((self.largest_share(errors(random, residuals, count)) >= share - 1e-12).sum())
            if above >= _ENOUGH_ABOVE:
                break
        return (above + 1) / (done + count + 1)


def _onwards(terms: Array, starts: Positions) -> Array:
    """Sums over the rows from each start to the end."""
    stretches = np.add.reduceat(terms, starts, axis=-1)
    # Where a start repeats, `reduceat` gives that row rather than nothing.
    stretches[..., :-1] *= np.diff(starts) > 0
    return np.asarray(stretches[..., ::-1].cumsum(axis=-1)[..., ::-1])


def jump_critical_value(level: float) -> float:
    """How many error variances the sum of squares may rise by within the interval for a jump (Hansen, 2000)."""
    return float(-2 * np.log(1 - np.sqrt(level)))


def serial_variance(loadings: Array, residuals: Array, parameters: int) -> float:
    """The variance of `loadings @ errors`, if the errors follow a first-order autoregression.

    Each parameter that was fitted along the series lowers the residuals' coefficient by about (1 + rho) / n.
    """
    from scipy.signal import lfilter

    (rho, shocks), size = _autoregression(residuals), len(residuals)
    rho = min(rho + (parameters * (1 + rho) + 2 * rho) / size, _MOST_RHO)
    effects = lfilter([1], [1, -rho], loadings[::-1])
    effects[-1] /= np.sqrt(1 - rho**2)
    return float(effects @ effects * (shocks @ shocks) / max(size - parameters, 1))


def serial_bic(residuals: Array, pasts: Sequence[Array], nobs: int, parameters: int, floor: float) -> float:
    """BIC, up to a constant, with errors that are independent or, if it is worth a parameter, autoregressive.

    Serially correlated errors look like breaks. An autoregression explains them at less cost, so a break has to
    explain more than it does. Each of `pasts` has the residual before each row in some order, or NaN if there is none.
    `floor` is the sum of squares below which fits differ only by rounding.
    """

    def criterion(errors: Array, extra: int) -> float:
        return float(nobs * np.log(max(float(errors @ errors), floor)) + (parameters + extra) * np.log(nobs))

    shocks = [_regression_on_past(residuals, past)[1] for past in pasts]
    return min([criterion(residuals, 0), *(criterion(each, 1) for each in shocks)])


def knot_penalty(residuals: Array, pasts: Sequence[Array], nobs: int) -> float:
    """What each knot adds to BIC besides its parameters, given the residuals of the straight line.

    A short series that is close to a random walk looks like a broken line with far less serial correlation, so the
    autoregression alone does not rule out false knots. The constants come from simulation: with rho = 0.9 and 100
    rows, they leave a false knot in fewer than 1 series of 10.
    """
    rho = max(_regression_on_past(residuals, past)[0] for past in pasts)
    return 450 * rho**2 / max(nobs, 50)


def _autoregression(series: Array) -> tuple[float, Array]:
    """The first-order coefficient, limited to the range from 0 to just under 1, and the shocks that it leaves."""
    return _regression_on_past(series, np.append(np.nan, series[:-1]))


def _regression_on_past(series: Array, past: Array) -> tuple[float, Array]:
    known = np.nan_to_num(past)
    lagged = series @ known
    rho = min(float(lagged / (known @ known)), _MOST_RHO) if lagged > 0 else 0.0
    return rho, np.where(np.isnan(past), series * np.sqrt(1 - rho**2), series - rho * known)
