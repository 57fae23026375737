"""Rows with the effects removed, and the way back from a fit of them to the whole model."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from glmkit import limits
from glmkit.arrays import Array, Mask
from glmkit.core.estimates import Estimates
from glmkit.core.statistics import Statistics, sums_of_squares
from glmkit.design.basis import Basis
from glmkit.design.blocks import Block
from glmkit.design.builder import NamedDesign
from glmkit.design.info import DesignInfo
from glmkit.design.projection import EFFECT, Projection
from glmkit.design.rows import Rows
from glmkit.design.spec import columns_used
from glmkit.errors import DataError, listing
from glmkit.families.absorbed import WithEffects
from glmkit.families.links import LINKS, Linked
from glmkit.results.building import omissions
from glmkit.solvers.absorption import EffectEquations
from glmkit.solvers.conditioning import NEGLIGIBLE
from glmkit.solvers.contract import Optimum
from glmkit.solvers.projecting import EffectLeverage, net_response, project

if TYPE_CHECKING:
    from glmkit.estimators.absorbed.absorption import Absorption

_FACTORS = "If the effects have few levels, write them as C(g) before the |."
_NO_INTERVAL = "{name} needs the standard errors of the absorbed effects, which are not estimated. " + _FACTORS
_NO_REFIT = "{name} needs a further regression with the absorbed effects, which it cannot run. " + _FACTORS
_REFUSALS = {
    **dict.fromkeys(["An interval", "forecast", "inverse", "control"], _NO_INTERVAL),
    **dict.fromkeys(["white", "ovtest", "hettest", "bgodfrey", "linearity"], _NO_REFIT),
    "method='profile'": "{name} would have to fit the absorbed effects again at each step. Use method='wald'.",
}


@dataclass(frozen=True)
class Within:
    """`rows` are the `original` ones with the effects removed from every column but the intercept.

    The response keeps its mean. `response` is its fit on the effects less that mean, and `tss` its sum of squares.
    """

    absorption: "Absorption"
    original: Rows
    rows: Rows
    response: Projection
    tss: float

    @classmethod
    def of(cls, absorption: "Absorption", rows: Rows, equations: EffectEquations) -> "Within":
        both, means = project(rows.under(rows.info.with_response), equations)
        columns = both.leading(rows.info.width)
        response = Projection(both.indicators, both.coefficients[-1:].copy())
        response.coefficients[0, both.indicators[0].span] -= means[-1]
        parts = rows.bare.with_auxiliary("y", partial(net_response, response)).parts
        designs = {
            name: NamedDesign(replace(info, projection=project(rows.under(info), equations)[0]), basis)
            for name, (info, basis) in rows.designs.items()
        }
        within = replace(rows, parts=parts, info=replace(rows.info, projection=columns), designs=designs)
        return cls(absorption, rows, within, response, float(both.spreads[-1] ** 2))

    @property
    def columns(self) -> Projection:
        """The fit of the design's columns on the effects."""
        assert self.rows.info.projection is not None
        return self.rows.info.projection

    def spanned(self, squares: Array) -> Mask:
        """Which columns are nothing but effects, from their sums of squares net of them."""
        return np.asarray(np.sqrt(np.abs(squares)) <= NEGLIGIBLE * self.columns.spreads)

    def omissions(self, rows: Rows, squares: Array) -> tuple[list[str], tuple[str, ...]]:
        """Notes on the columns that the basis of these rows omits, and the names of the cells that have no rows."""
        sizes, width = self.columns.sizes, rows.info.width
        is_spanned = ~rows.basis.mask & self.spanned(squares[:width]) & (sizes > 0)
        others = replace(rows.basis, kept=np.flatnonzero(rows.basis.mask | is_spanned))
        notes, empty = omissions(rows.rebase(others), sizes)
        if names := [rows.info.names[j] for j in rows.info.written_order if is_spanned[j]]:
            notes.append(f"{listing(names)} omitted because of collinearity with the absorbed effects.")
        return notes, empty

    def sums_of_squares(self, ssr: float, tss_within: float, width: int) -> Statistics:
        """The statistics of the whole model, from those of least squares on `width` of these columns."""
        sample = self.absorption.sample
        if not self.tss > 0:
            raise sample.nothing_to_explain()
        if tss_within <= (NEGLIGIBLE / 100) ** 2 * self.tss:
            raise DataError(
                f"The absorbed effects fit {sample.design.response.name} exactly, so there is nothing left to explain. "
                "Absorb only effects within whose levels it varies."
            )
        statistics = sums_of_squares(ssr, self.tss, sample.nobs, width + self.absorption.df_absorbed - 1, centred=True)
        return statistics._replace(rsquared_within=float(1 - ssr / tss_within) if width > 1 else 0.0)

    def adjusted(self, optimum: Optimum, weights: Array | None = None) -> Optimum:
        """An optimum of these rows that counts the effects, in its small-sample factor and in its leverage.

        `weights` are each row's weighted curvature, if that is not least squares'.
        """
        indicators = self.absorption.indicators
        optimum = replace(optimum, lost_df=optimum.lost_df + self.absorption.lost_df - 1)
        if (levels := int(self.absorption.equations.is_other.sum())) > limits.LEVERAGE_LEVELS:
            reason = (
                f"it needs each row's leverage, which takes too long with {levels:,} absorbed levels outside the "
                f"largest effect (the limit is {limits.LEVERAGE_LEVELS:,})"
            )
            return replace(optimum, no_curvature=reason)
        rows = self.original if weights is None else self.original.with_vector("weights", weights, "leverage")
        return replace(optimum, absorbed_leverage=EffectLeverage(rows, indicators))

    def refitting(self, refit: Callable[[Rows], Array]) -> Callable[[Rows], Array]:
        """A function for the bootstrap, which removes the effects again under the weights of each resample."""

        def again(resample: Rows) -> Array:
            part = resample.parts.only("the bootstrap")
            rows = self.original.with_vector("weights", part.among_used(part.auxiliary["weights"]), "the bootstrap")
            within = Within.of(self.absorption, rows, EffectEquations(rows, self.absorption.indicators))
            if within.spanned(within.rows.reduce(Block.weighted_gram).diagonal())[resample.basis.kept].any():
                raise DataError("These rows do not identify every coefficient.")
            designs = {
                name: own._replace(basis=resample.designs[name].basis) for name, own in within.rows.designs.items()
            }
            return refit(replace(within.rows, basis=resample.basis, designs=designs))

        return again

    def restored(self, estimates: Estimates, optimum: Optimum) -> tuple[Estimates, Optimum]:
        """A fit of these rows as a fit of the original ones, with the effects in place of the intercept."""
        absorption, fitted = self.absorption, optimum.rows.basis
        expansion = fitted.expand(np.eye(len(fitted.kept)))
        change = np.vstack([np.eye(len(fitted.kept))[1:], expansion[0]])

        def moved(matrix: Array) -> Array:
            return np.asarray(change @ matrix @ change.T)

        coefficients = np.vstack([expansion[1:, 1:].T @ self.columns.coefficients[1:], self.response.coefficients])
        for each in absorption.indicators:
            if each.slope is None:
                coefficients[-1, each.span][~absorption.equations.is_free[each.span]] = np.nan
        linked = optimum.predictor if isinstance(optimum.predictor, Linked) else Linked(LINKS["identity"])
        effects = Projection(absorption.indicators, coefficients)
        predictor = WithEffects(linked.link, linked.floor, absorption.connections, effects=effects)
        info, basis = _without_intercept(self.original.info), self._basis(fitted)
        estimates = replace(
            estimates.with_covariance(moved),
            spec=replace(estimates.spec, refusals={**self._refusals(estimates, optimum), **estimates.spec.refusals}),
            design=replace(estimates.design, info=info, basis=basis),
            predictor=predictor,
            theta=change @ estimates.theta,
            bases=(basis,),
            coefficients=estimates.coefficients[1:],
            params=estimates.params[1:],
            statistics=estimates.statistics._replace(df_absorbed=absorption.df_absorbed),
            relative_spreads=None if estimates.relative_spreads is None else estimates.relative_spreads[1:],
            absorbed=absorption.counts,
        )
        rows = replace(self.original, info=info, basis=basis)
        return estimates, replace(
            optimum,
            rows=rows,
            predictor=predictor,
            theta=estimates.theta,
            bread=moved(optimum.bread),
            score_jacobian=None,
        )

    def _basis(self, fitted: Basis) -> Basis:
        """The fitted basis without its intercept and shifts, and with what decides which new rows can be predicted."""
        width, indicators = len(fitted.shift) - 1, self.absorption.indicators
        null_vector, null_effects = np.zeros(width), self.absorption.null_vector()
        if fitted.null_vector is not None:
            null_vector = fitted.null_vector[1:]
            null_effects -= null_vector @ self.columns.coefficients[1:]
            null_effects[indicators[0].span] += fitted.null_vector[0] - fitted.null_vector @ fitted.shift
        aliases = None if fitted.aliases is None else fitted.aliases[1:]
        basis = Basis(np.zeros(width), fitted.kept[1:] - 1, fitted.replaced - 1, fitted.combinations[1:], None, aliases)
        if not null_vector.any() and not null_effects.any():
            return basis
        return replace(basis, null_vector=null_vector, null_effects=Projection(indicators, null_effects[None]))

    def _refusals(self, estimates: Estimates, optimum: Optimum) -> dict[str, str]:
        design, refusals = estimates.design, dict(_REFUSALS)
        if optimum.no_curvature:
            refusals["influence"] = f"{{name}} is not available, since {optimum.no_curvature}. {_FACTORS}"
        slopes = columns_used(variable for role, variable in design.auxiliary.items() if role.startswith(EFFECT))
        if shared := [name for name in columns_used(design.regressors.values()) if name in slopes]:
            refusals["margins"] = f"{{name}} needs the errors of the absorbed slopes in {listing(shared)}. {_FACTORS}"
        return refusals


def _without_intercept(info: DesignInfo) -> DesignInfo:
    return DesignInfo(info.names[1:], tuple(replace(each, start=each.start - 1) for each in info.subterms[1:]))
