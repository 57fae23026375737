"""The effects of a sample: their columns, how they are connected, and the degrees of freedom that they take."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property, partial
from operator import itemgetter

import numpy as np

from glmkit.arrays import Array
from glmkit.core.call import ModelCall
from glmkit.core.estimates import Absorbed
from glmkit.design.blocks import Block
from glmkit.design.groups import enclosing, sum_by_group
from glmkit.design.projection import Indicators
from glmkit.design.rows import Rows
from glmkit.design.sample import Sample
from glmkit.estimators.absorbed.sampling import effects_of, slope_roles
from glmkit.estimators.absorbed.within import Within
from glmkit.families.absorbed import Connection
from glmkit.formula.parts import Effect
from glmkit.solvers.absorption import TOLERANCE, EffectEquations
from glmkit.solvers.crosstabs import connected_groups


@dataclass(frozen=True)
class Absorption:
    """`names` has one for each set of `indicators`: "a" for an effect, and "a[t]" for a slope."""

    sample: Sample
    names: tuple[str, ...]
    indicators: tuple[Indicators, ...]

    @classmethod
    def of(cls, call: ModelCall, sample: Sample) -> "Absorption":
        names, indicators, start = [], [], 0
        for role, effect in effects_of(call).items():
            size, title = sample.groups[role].size, sample.groups[role].title
            names.append(title)
            indicators.append(Indicators(role, start, size))
            start += size
            for slope, code in slope_roles(role, effect).items():
                totals, counts = sum_by_group(sample.rows.bare, role, (2, size), partial(_with_ones, slope))
                names.append(title + Effect((), (code,)).name)
                indicators.append(Indicators(role, start, size, slope, totals / np.maximum(counts, 1)))
                start += size
        return cls(sample, tuple(names), tuple(indicators))

    @cached_property
    def equations(self) -> EffectEquations:
        """The normal equations under the sample's own weights."""
        return EffectEquations(self.sample.rows, self.indicators)

    def partial_out(self, rows: Rows) -> Within:
        """The sample's rows with the effects removed from the response and from every design."""
        return Within.of(self, rows, self.equations)

    @cached_property
    def _pairs(self) -> list[tuple[int, Connection]]:
        """How each two effects are connected, and their count of connected groups."""
        pairs = []
        effects = [(i, each) for i, each in enumerate(self.indicators) if each.slope is None]
        for place, (j, later) in enumerate(effects):
            for i, earlier in effects[:place]:
                groups = connected_groups(self.equations.tables[i, j])
                used = groups[1][self.equations.is_free[later.span]]
                pairs.append((int(np.count_nonzero(np.bincount(used))), Connection(earlier.role, later.role, *groups)))
        return pairs

    @cached_property
    def connections(self) -> tuple[Connection, ...]:
        """For each effect but the first, the earlier one with which it forms the most connected groups."""
        later = [each.role for each in self.indicators[1:] if each.slope is None]
        rivals = ([counted for counted in self._pairs if counted[1].later == role] for role in later)
        return tuple(max(own, key=itemgetter(0))[1] for own in rivals)

    def _counted(self, nested: Collection[str]) -> tuple[Absorbed, ...]:
        counted = []
        for name, each in zip(self.names, self.indicators, strict=True):
            own = next(other for other in self.indicators if other.role == each.role)
            levels, free = (int(self.equations.is_free[which.span].sum()) for which in (own, each))
            if each.slope is not None:
                counted.append(Absorbed(name, levels, levels - free))
            elif each.role in nested:
                counted.append(Absorbed(name, levels, levels, is_nested=True))
            else:
                groups = [
                    count for count, pair in self._pairs if pair.later == each.role and pair.earlier not in nested
                ]
                counted.append(Absorbed(name, levels, max(groups, default=0)))
        return tuple(counted)

    @cached_property
    def counts(self) -> tuple[Absorbed, ...]:
        """The rows of the table, in which an effect that is nested in a cluster is redundant."""
        return self._counted([each.role for each in self.indicators if each.slope is None and self._is_nested(each)])

    @property
    def level_counts(self) -> dict[str, int]:
        """The levels of each effect, by name."""
        pairs = zip(self.counts, self.indicators, strict=True)
        return {count.name: count.levels for count, each in pairs if each.slope is None}

    def _is_nested(self, effect: Indicators) -> bool:
        sample = self.sample
        own = [variable.expression for variable in sample.groups[effect.role].variables]
        return any(
            cluster.expression in own or enclosing(sample.rows, effect.role, effect.size, f"cluster{i}") is not None
            for i, cluster in enumerate(sample.clusters)
            if len(cluster.levels or ()) <= effect.size or sample.rows.size < sample.summary.size
        )

    @cached_property
    def df_absorbed(self) -> int:
        """The levels less the redundant ones. The constant is among them."""
        return sum(each.levels - each.redundant for each in self._counted(()))

    @cached_property
    def lost_df(self) -> int:
        """The same for the small-sample factor: without the effects that are nested, but with the constant."""
        pairs = zip(self.counts, self.indicators, strict=True)
        all_nested = all(count.is_nested for count, each in pairs if each.slope is None)
        return sum(each.levels - each.redundant for each in self.counts) + all_nested

    def null_vector(self) -> Array:
        """Coefficients of the indicators that give 0 in exactly the rows whose effects add up to something known."""
        equations, indicators = self.equations, self.indicators
        if len(indicators) == 1:
            return np.zeros(indicators[0].size)
        if len(indicators) == 2 and self.connections:
            return np.concatenate([self.connections[0].earlier_groups, -self.connections[0].later_groups]) / np.pi
        if self.sample.weighting:
            # Levels of little weight would be solved for too roughly.
            equations = EffectEquations(self.sample.rows.bare.with_auxiliary("weights", _ones), indicators)
        mixture = np.random.default_rng(0).normal(size=len(equations.diagonal))
        for each in indicators:
            mixture[each.span] *= np.sqrt(self.sample.rows.size / equations.diagonal[each.span].sum().clip(1e-12))
        every = range(len(indicators))
        sums = equations.times(every, every, mixture[None])
        return np.asarray(mixture - equations.solve(sums, np.sqrt(np.abs(sums @ mixture)), tolerance=10 * TOLERANCE)[0])


def _ones(block: Block) -> Array:
    return np.ones(block.size)


def _with_ones(role: str, block: Block) -> Array:
    return np.array([block.auxiliary[role], _ones(block)])
