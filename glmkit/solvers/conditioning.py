"""Finds a well-conditioned basis for a design, and with it the columns that are collinear.

X'X takes one quick pass, but squares the condition number: of a column that the earlier ones explain to 1 part in
10,000, a Cholesky factor keeps only 8 digits. So each such *weak* column is replaced by its residual on the earlier
ones, and a second pass takes that residual's cross products from the data. The square of a year becomes what of
it is not a line in the year, which is measured to full precision; a sum of two columns becomes rounding noise, and
is omitted. A clean design costs one pass, and most others two.
"""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from glmkit.arrays import Array, Mask, Positions
from glmkit.design.basis import Basis
from glmkit.design.blocks import Block
from glmkit.design.info import RESPONSE
from glmkit.design.rows import Rows
from glmkit.errors import DataError
from glmkit.solvers.cholesky import inverse_norm, solve_lower, strong_columns

# A column is weak if the earlier ones leave less than this share of its sum of squares.
WEAK = 1e-4
# It is also weak if the factor magnifies its rounding error this much, as a run of modest pivots can in a polynomial.
_MAGNIFIED = 1e6
# A weak column of indicators that leaves less than this is collinear without a second pass.
_EXACT = 1e-11
# A residual is noise below this share of the column's spread. Filip, the hardest of NIST's problems, leaves 5e-8.
NEGLIGIBLE = 1e-9
# It is also noise if it is no more than the rounding error in the columns that it was computed from.
_DOUBLE, _SINGLE, _RESPONSE = 1e-14, 6e-8, 1e-15
# A fit is not exact if it leaves this share of the response's spread, however large its coefficients are.
_INEXACT = 1e-6
# A column takes part in a dependency if it has more than this share of it.
_ALIASED = 1e-7


@dataclass(frozen=True)
class Conditioned:
    """The factor LL' of the working columns' cross products, scaled to 1 by their `norms`, in the order `kept`.

    `combinations` holds, for each replaced or omitted column, the coefficients on the shifted columns of the design
    that give its residual. `gram` is X'WX of those shifted columns, and `sizes` their norms before the shift.
    """

    shift: Array
    kept: Positions
    lower: Array
    norms: Array
    combinations: dict[int, Array]
    gram: Array
    sizes: Array

    def basis(self, width: int) -> Basis:
        """The basis of the design's first `width` columns."""
        kept = np.sort(self.kept[self.kept < width])
        replaced = sorted(self.combinations.keys() & kept.tolist()) if self.combinations else []
        columns = np.array([self.combinations[j][:width] for j in replaced]).reshape(len(replaced), width)
        basis = Basis(self.shift[:width], kept, np.array(replaced, np.intp), columns.T)
        if len(kept) == width:
            return basis
        return replace(basis, null_vector=self._null_vector(kept, width), aliases=self._aliases(kept, width))

    def _aliases(self, kept: Positions, width: int) -> Array:
        """The dependencies among the columns, cleared of rounding error. A column of zeros needs none."""
        omitted = [j for j in np.setdiff1d(np.arange(width), kept) if j in self.combinations]
        aliases = np.array([self.combinations[j][:width] for j in omitted]).reshape(len(omitted), width).T
        shares = np.abs(aliases) * np.sqrt(self.gram.diagonal()[:width, None])
        return np.where(shares > _ALIASED * shares.max(axis=0), aliases, 0.0)

    def _null_vector(self, kept: Positions, width: int) -> Array:
        """A mixture of the dependencies among the columns, which is 0 in exactly the rows that can be predicted."""
        mixture, unit = np.zeros(width), np.sqrt(self.gram[0, 0]) or 1.0
        for j in np.setdiff1d(np.arange(width), kept):
            dependency = self.combinations[j][:width] if j in self.combinations else np.eye(1, width, j)[0]
            mixture += dependency * (2 + np.sin(j)) * unit / (np.abs(dependency) @ self.sizes[:width] or unit)
        return mixture


def condition(
    rows: Rows, single: Mask | None = None, spread_share: float = 1.0, known: Array | None = None
) -> Conditioned:
    """Condition rows that are in a plain shifted basis. `single` marks columns that were stored as float32.

    `spread_share` is how little of a column's spread may be its own, where the rest is a distant origin times a dummy.
    `known` is X'WX, if an earlier pass has taken it.
    """
    info, shift = rows.info, rows.basis.shift
    with np.errstate(over="ignore", invalid="ignore"):
        first = rows.reduce(Block.weighted_gram) if known is None else known
        squares = first.diagonal()
        sizes = np.sqrt(np.abs(squares + shift * (2 * first[0] + shift * first[0, 0])))
    if not np.isfinite(sizes.sum()):
        name = info.names[np.isfinite(sizes).argmin()].replace(RESPONSE, "The response")
        raise DataError(f"{name} is too large to square. Rescale it.")
    rounding, inexact = _rounding(rows, single), np.zeros(info.width)
    if projection := info.projection:
        # What absorbed effects leave of a column is judged beside the column as it was.
        sizes[: len(projection.sizes)] = projection.sizes
        inexact[: len(projection.spreads)] = NEGLIGIBLE * projection.spreads
    floors = rounding * sizes + inexact
    active = info.precedence
    gram = first
    combinations, omitted = dict[int, Array](), dict[int, Array]()
    # Each round settles at least the first weak column, and a few rounds settle nearly any design.
    for _ in range(100 + 10 * info.width):
        norms = np.sqrt(gram.diagonal())
        if (noise := norms[active] <= floors[active]).any():
            lost, active = active[noise], active[~noise]
            omitted |= {j: combinations.pop(j) for j in lost.tolist() if j in combinations}
            if any(combination[lost].any() for combination in combinations.values()):
                # Others were built on a column that is now gone.
                gram, combinations, floors = first, {}, rounding * sizes + inexact
                continue
        correlations = gram.take(active, 0).take(active, 1) / norms[active]
        correlations /= norms[active, None]
        strong, lower = _well_conditioned(correlations, info.indicators[active])
        pivots, residuals = _residuals(correlations, strong, lower, active, norms, combinations)
        exact = [j for j, pivot in pivots.items() if pivot < _EXACT and info.indicators[j]]
        omitted |= {j: residuals.pop(j) for j in exact}
        if not residuals:
            kept = active[strong]
            return Conditioned(shift, kept, lower, norms[kept], combinations | omitted, first, sizes)
        active = active[~np.isin(active, exact)] if exact else active
        combinations = {j: c for j, c in (combinations | residuals).items() if j not in omitted}
        least, most = _bounds_on_noise(rows, first, sizes, spread_share)
        for j, combination in combinations.items():
            floors[j] = min(max(np.abs(combination) @ (rounding[j] * sizes + inexact), least[j]), most[j])
        gram = _with_replacements(rows, first, combinations)
    raise DataError("The columns are too nearly collinear to tell which of them to omit. Use fewer terms.")


def centred_squares(gram: Array, constant: Positions) -> Array:
    """Each column's sum of squares about its mean. The `constant` columns add up to 1; with none, about 0."""
    if not len(constant):
        return gram.diagonal()
    sums = gram.take(constant, 0).sum(axis=0)
    return np.asarray(np.abs(gram.diagonal() - sums * (sums / (sums.take(constant).sum() or 1.0))))


def _rounding(rows: Rows, single: Mask | None) -> Array:
    """Each column's relative rounding error."""
    rounding = np.full(rows.width, _DOUBLE)
    if single is not None:
        rounding[: len(single)][single] = _SINGLE
    if rows.info.names[-1] == RESPONSE:
        rounding[-1] = _RESPONSE
    return rounding


def _bounds_on_noise(rows: Rows, gram: Array, sizes: Array, spread_share: float) -> tuple[Array, Array]:
    """For each column, the residual below which it is always noise, and that above which it never is."""
    # About the means, since the shift comes from a few rows and must not decide what is negligible.
    spreads = np.sqrt(centred_squares(gram, rows.info.constant))
    least, most = NEGLIGIBLE * spread_share * spreads, np.full(rows.width, np.inf)
    if rows.info.names[-1] == RESPONSE:
        least[-1], most[-1] = 0.0, _INEXACT * spreads[-1] + _DOUBLE * sizes[-1]
    return least, most


def _well_conditioned(correlations: Array, indicators: Mask) -> tuple[Positions, Array]:
    """The columns that are not weak, and their factor. Of indicators, the pivot is a sufficient test."""
    strong, lower = strong_columns(correlations, WEAK)
    if inverse_norm(lower) < _MAGNIFIED:
        return strong, lower
    numbers = np.flatnonzero(~indicators[strong])
    inverse_rows = solve_lower(lower, np.asarray(np.arange(len(strong))[:, None] == numbers, float), transposed=True)
    magnified = numbers[(inverse_rows**2).sum(axis=0) > _MAGNIFIED]
    if not len(magnified):
        return strong, lower
    others = np.delete(strong, magnified)
    strong, lower = strong_columns(correlations[np.ix_(others, others)], WEAK)
    return others[strong], lower


def _residuals(
    correlations: Array, strong: Positions, lower: Array, active: Positions, norms: Array, earlier: dict[int, Array]
) -> tuple[dict[int, float], dict[int, Array]]:
    """Each weak column's pivot, and its residual on the strong ones before it as a combination of the design's."""
    if len(strong) == len(active):
        return {}, {}
    weak = np.delete(np.arange(len(active)), strong)
    projections = solve_lower(lower, correlations[strong][:, weak]) * (strong[:, None] < weak)
    slopes = solve_lower(lower, projections, transposed=True)
    working = np.zeros((len(norms), len(weak)))
    working[active[strong]] = -slopes * norms[active[weak]] / norms[active[strong], None]
    working[active[weak], np.arange(len(weak))] = 1.0
    if earlier:
        replaced = list(earlier)
        amounts, working[replaced] = working[replaced], 0.0
        working += np.array(list(earlier.values())).T @ amounts
    columns = active[weak].tolist()
    pivots = 1 - (projections**2).sum(axis=0)
    return dict(zip(columns, pivots, strict=True)), dict(zip(columns, working.T, strict=True))


def _with_replacements(rows: Rows, first: Array, combinations: dict[int, Array]) -> Array:
    """The cross products of the working columns. Those of the replaced ones take a pass."""
    replaced = np.array(list(combinations))
    across, among = rows.reduce(partial(_cross_products, np.array(list(combinations.values())).T))
    across[replaced] = among
    gram = first.copy()
    gram[:, replaced], gram[replaced] = across, across.T
    return gram


def _cross_products(combinations: Array, block: Block) -> tuple[Array, Array]:
    residuals = block.dot(combinations)
    weighted = block.weigh(residuals)
    return block.tdot(weighted), weighted @ residuals.T
