"""The estimation sample: the rows in which every variable is present, and the design on them."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, partial

import numpy as np

from glmkit.arrays import Array, Mask
from glmkit.data.cross_row import cross_row_terms
from glmkit.data.identifiers import refuse_identifiers
from glmkit.data.learning import learn
from glmkit.data.model_frame import AUXILIARY, read
from glmkit.data.parts import Parts
from glmkit.data.summary import SampleSummary
from glmkit.data.tables import Table, TimeSpec, Variable
from glmkit.data.totals import refuse_totals
from glmkit.data.weights import Weighting
from glmkit.design.basis import Basis
from glmkit.design.blocks import Block
from glmkit.design.builder import NamedDesign
from glmkit.design.cached_gram import CachedGram, summary_with_gram
from glmkit.design.groups import Grouping, with_grouping
from glmkit.design.info import Categories, DesignInfo, Terms, design_info
from glmkit.design.rows import Part, Rows
from glmkit.design.spec import DesignSpec, columns_used, keyed
from glmkit.errors import DataError, FormulaError, in_rows
from glmkit.formula.contrasts import Treatment
from glmkit.formula.expression import Lag, contains


@dataclass(frozen=True)
class Specification:
    """The variables of a model before the data is read."""

    response: Variable
    regressors: dict[str, Variable]
    terms: Terms
    auxiliary: Mapping[str, Variable]
    time_spec: TimeSpec
    clusters: list[Variable]
    weights: Variable | None
    weight_type: str
    rescale_weights: bool
    strict: bool
    wants_gram: bool
    designs: Mapping[str, Terms]
    groups: Mapping[str, Grouping]

    @cached_property
    def variables(self) -> dict[str, Variable]:
        """Every variable that a row must have, under its key."""
        others = {**self.auxiliary, **{f"cluster{i}": cluster for i, cluster in enumerate(self.clusters)}}
        others |= {"weights": self.weights} if self.weights else {}
        # A row counts under the first variable that it lacks, and one with no time lacks every lag.
        times = {role: each for role, each in [("time", self.time_spec.time), ("panel", self.time_spec.panel)] if each}
        variables = keyed(times | {"y": self.response}) | self.regressors | keyed(others)
        for role, grouping in self.groups.items():
            variables |= grouping.keyed(role)
        return variables


@dataclass(frozen=True)
class Sample:
    """The rows that a model is fitted to. Their blocks carry the codes of any clusters as "cluster0" and "cluster1"."""

    design: DesignSpec
    tables: Parts[Table]
    rows: Rows
    summary: SampleSummary
    clusters: list[Variable]
    weighting: Weighting | None
    notes: tuple[str, ...]
    cached_gram: CachedGram | None = None
    unseparated: Rows | None = None  # the rows as they were, if any have been dropped as perfectly predicted
    groups: Mapping[str, Grouping] = field(default_factory=dict)

    @property
    def counts_weights(self) -> bool:
        """Whether each row counts as many observations as its weight."""
        return self.weighting is not None and self.weighting.kind == "frequency"

    @property
    def nobs(self) -> int:
        return round(self.weighting.total) if self.weighting and self.counts_weights else self.rows.size

    @property
    def total_weight(self) -> float:
        """The sum of the weights that the blocks hold, or the count of rows if there are none."""
        return self.weighting.total * self.weighting.scale if self.weighting else self.rows.size

    @property
    def precision(self) -> Array | None:
        """Which columns of the design were stored in single precision, if any were."""
        if not (single := self.summary.single_precision):
            return None
        info = self.rows.info
        return info.marks(each for each in info.subterms if len(each.factors) == 1 and each.factors[0].name in single)

    @cached_property
    def _cross_row_terms(self) -> list[str]:
        # Partitioned data that had any was refused when the sample was built.
        return cross_row_terms(self.design.predictors.values(), self.tables) if self.tables.in_memory else []

    def refuse_cross_row_terms(self, purpose: str) -> None:
        """Raise if the design would not mean the same on other rows."""
        _refuse_cross_row(self._cross_row_terms, purpose)

    def refuse_surplus_columns(self) -> None:
        """Raise if a wide design has more numeric columns than rows, which would take long to find by fitting it."""
        info = self.rows.info
        if info.width > 500 and info.numeric.sum() > self.rows.size:
            last = info.subterms[-1].term
            raise DataError(
                f"{self.rows.size:,} rows cannot fit the {info.width:,} coefficients of the terms up to {last}. "
                "Use fewer terms or lower-order interactions, or ridge or pcr."
            )

    def refuse(self, condition: Callable[[Block], Mask], fault: str, remedy: str) -> None:
        """Raise a `DataError` that names the first row meeting the condition, if any does."""
        rows = self.rows.bare
        if rows.reduce(lambda block: bool(condition(block).any())):
            faulty = rows.where(condition)
            raise DataError(f"{fault} {in_rows(faulty.size, faulty.parts.first(_first_label)[0])}. {remedy}")

    def nothing_to_explain(self) -> DataError:
        """The error for a response that has one value."""
        return DataError(f"{self.design.response.name} is constant in the sample, so there is nothing to explain.")

    def with_terms(self, terms: Terms) -> "Sample":
        """The same rows under some of the terms."""
        info = _info(terms, self.design.regressors, self.summary)
        rows = Rows(self.rows.parts, info, Basis.unshifted(info.width), self.rows.size, designs=self.rows.designs)
        names = [name for term in terms for name in term]
        names += [name for design in self.design.designs.values() for name in sorted(design.info.variables)]
        regressors = {name: self.design.regressors[name] for name in names}
        design = replace(self.design, regressors=regressors, info=info, basis=rows.basis)
        return replace(self, rows=rows, design=design, cached_gram=None)

    def not_predicting_from(self, *names: str) -> "Sample":
        """The sample, whose fit will not ask new data for these named designs, groups or auxiliary columns."""
        return replace(self, design=self.design.without(names))

    def allowing_new_groups(self) -> "Sample":
        """The sample, whose fit will give the code -1 to a group that only new data has."""
        groups = {role: replace(grouping, allows_new=True) for role, grouping in self.design.groups.items()}
        return replace(self, design=replace(self.design, groups=groups))

    def separated(self, rows: Rows) -> "Sample":
        """The sample cut down to the rows that are not predicted perfectly."""
        return replace(self.restricted(rows), unseparated=self.unseparated or self.rows)

    def restricted(self, rows: Rows, *notes: str) -> "Sample":
        """The sample cut down to some of its rows."""
        weighting = self.weighting
        if weighting:
            sums = rows.reduce(lambda b: np.array([b.auxiliary["weights"].sum(), np.log(b.auxiliary["weights"]).sum()]))
            log_total = 0.0 if self.counts_weights else sums[1]
            weighting = replace(weighting, total=sums[0] / weighting.scale, log_total=log_total)
        return replace(self, rows=rows, weighting=weighting, notes=(*self.notes, *notes), cached_gram=None)


def _first_label(part: Part) -> list[object] | None:
    return part.index[part.positions[:1]].tolist() or None


def _refuse_cross_row(names: list[str], purpose: str) -> None:
    if names:
        raise FormulaError(
            f"{names[0]} depends on the other rows, so it would change its meaning {purpose}. "
            "Compute it as a column first, and use that in the formula."
        )


def build_sample(specification: Specification, tables: Parts[Table]) -> Sample:
    """Choose the rows, learn from them, and make the designs."""
    variables, weights = _learnt(specification, tables), specification.weights
    frames = tables.map(partial(read, variables, strict=specification.strict))
    count = partial(SampleSummary.of, weights=weights, weight_type=specification.weight_type)
    if specification.wants_gram and not specification.designs and not tables.in_memory:
        summary, cached_gram = summary_with_gram(frames, count, variables, specification.terms)
    else:
        summary, cached_gram = frames.reduce(count), None
    variables = _settled(variables, summary)
    if tables.in_memory:
        refuse_totals(specification.response, frames.only("a row of totals"))
    weighting = None
    if weights:
        kind, rescale = specification.weight_type, specification.rescale_weights
        weighting = Weighting.of(weights.name, kind, np.asarray(summary.weight_sums), summary.size, rescale)
        cached_gram = cached_gram and cached_gram._replace(gram=cached_gram.gram * weighting.scale)
    info = _info(specification.terms, variables, summary)
    designs = {}
    for name, terms in specification.designs.items():
        own = _info(terms, variables, summary)
        designs[name] = NamedDesign(own, Basis.unshifted(own.width))
    parts = frames.map(lambda frame: _rescaled(frame.part(variables), weighting))
    rows = Rows(parts, info, Basis.unshifted(info.width), summary.size, designs=designs)
    groups = {}
    for role, grouping in specification.groups.items():
        rows, groups[role] = with_grouping(rows, role, [variables[key] for key in grouping.keyed(role)])
    design = DesignSpec(
        response=variables[AUXILIARY + "y"],
        regressors={name: variables[name] for name in specification.regressors},
        auxiliary={role: variables[AUXILIARY + role] for role in specification.auxiliary},
        time_spec=specification.time_spec,
        info=info,
        basis=rows.basis,
        weights=variables.get(AUXILIARY + "weights"),
        weight_scale=weighting.scale if weighting else 1.0,
        types=summary.types,
        designs=designs,
        groups=groups,
    )
    clusters = [variables[f"{AUXILIARY}cluster{i}"] for i in range(len(specification.clusters))]
    notes = _notes(summary, design)
    return Sample(design, tables, rows, summary, clusters, weighting, notes, cached_gram, groups=groups)


def _learnt(specification: Specification, tables: Parts[Table]) -> dict[str, Variable]:
    """The variables with what their transforms learn from the sample, such as means and knots."""
    given, weights = specification.variables, specification.weights
    if not tables.in_memory and any(contains(variable.expression, Lag) for variable in given.values()):
        tables.only("a lag")
    if specification.time_spec.variables:
        # This refuses a repeated time, even in a model that has no lag.
        tables.only("time= or panel=").earlier(0)
    if tables.in_memory:
        refuse_identifiers(given, weights, tables.only("a check for ids"))
    variables = dict(zip(given, learn(list(given.values()), tables, weights), strict=True))
    if not tables.in_memory:
        _refuse_cross_row(cross_row_terms(variables.values(), tables), "in each partition")
    return variables


def _settled(variables: Mapping[str, Variable], summary: SampleSummary) -> dict[str, Variable]:
    """The variables with the kinds and the levels that they have in the sample."""
    if not summary.size:
        reasons = summary.describe_dropped(subset=True) or "The data is empty."
        raise DataError(f"No rows are left to fit. {reasons} Check those columns, and any subset=, time= or freq=.")
    settled = {key: summary.settle(key, variable) for key, variable in variables.items()}
    for key, width in summary.widths.items():
        if width != 1 and key.startswith(AUXILIARY):
            raise FormulaError(f"{variables[key].name} has {width} columns, where one is needed.")
    return settled


def _info(terms: Terms, variables: Mapping[str, Variable], summary: SampleSummary) -> DesignInfo:
    return design_info(terms, {name: _shape(name, variables[name], summary) for term in terms for name in term})


def _shape(name: str, variable: Variable, summary: SampleSummary) -> int | Categories:
    if variable.levels is None:
        return summary.widths[name]
    return Categories(tuple(variable.levels), variable.declared.coding() if variable.declared else Treatment())


def _rescaled(part: Part, weighting: Weighting | None) -> Part:
    if weighting is None or weighting.scale == 1:
        return part
    weights = np.multiply(part.auxiliary["weights"], weighting.scale, dtype=float)
    return replace(part, auxiliary={**part.auxiliary, "weights": weights})


def _notes(summary: SampleSummary, design: DesignSpec) -> tuple[str, ...]:
    notes = [summary.describe_dropped()] if summary.dropped else []
    for variable in design.regressors.values():
        if variable.levels is not None and len(variable.levels) == 1:
            notes.append(
                f"{variable.name} has the one level {variable.levels[0]!r} in the sample, so it has no contrasts."
            )
    frequency, panel = design.time_spec.frequency, design.time_spec.panel
    if panel and not design.has_lags and panel.name not in columns_used(design.predictors.values()):
        notes.append(
            f"panel= only orders the rows. For fixed effects, write 'y ~ x | {panel.typed_title}', "
            "or for a binary response use clogit."
        )
    if frequency and frequency.unit != "unit" and design.has_lags:
        notes.append(f"Lags step by {frequency}.")
    return tuple(filter(None, notes))
