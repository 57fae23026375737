"""What one pass over the data establishes: the count of rows, those dropped, and each variable's levels."""

from collections import Counter
from collections.abc import Hashable, Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from glmkit import limits
from glmkit.arrays import Array, Positions
from glmkit.data.column_types import type_of
from glmkit.data.labels import Labels, in_order, refuse_rounded, refuse_unknown, rounded_ids, stripped
from glmkit.data.model_frame import AUXILIARY, Cause, ModelFrame
from glmkit.data.tables import Variable
from glmkit.data.weights import weight_sums
from glmkit.errors import DataError, counted, listing
from glmkit.formula.disguises import refuse_disguised, refuse_value_labels
from glmkit.formula.expression import Column
from glmkit.formula.hygiene import refuse_near_twins

_PHRASES = {
    "missing": "with {} missing",
    "undefined": "where {} is undefined",
    "lag": "with no earlier period for {}",
    "lead": "with no later period for {}",
    "zero": "with a zero weight in {}",
    "subset": "outside the subset",
}


class TooManyLevels(DataError):
    """A factor among the regressors is past the limit. A model that could absorb the `variable` says so."""

    def __init__(self, message: str, variable: Variable | None = None) -> None:
        super().__init__(message)
        self.variable = variable


class ObservedLevels(NamedTuple):
    """The levels that occur in the sample and, for a categorical, all its categories in their order.

    Text also has the `key` of its column and the `unused` labels of other rows, for advice on converting it.
    """

    levels: list[Hashable]
    categories: list[Hashable] | None
    ranked: bool
    key: Hashable
    unused: list[Hashable]

    @classmethod
    def of(cls, labels: Labels, used: Positions | None) -> "ObservedLevels":
        levels = labels.present(used)
        if labels.fixed_order:
            return cls(levels, list(labels.levels), labels.ranked, None, [])
        unused = []
        if labels.key is not None and len(levels) < len(labels.levels):
            present = set(levels)
            unused = [level for level in labels.levels if level not in present]
        return cls(levels, None, False, labels.key, unused)


@dataclass(frozen=True)
class SampleSummary:
    """Numeric variables have their `widths` (in columns) under their keys, and the others their levels in `labels`."""

    size: int
    dropped: Counter[Cause]
    widths: Mapping[str, int]
    labels: Mapping[str, ObservedLevels]
    single_precision: frozenset[str]
    weight_sums: Array | float
    types: Mapping[str, str]

    @classmethod
    def of(cls, frame: ModelFrame, weights: Variable | None, weight_type: str) -> "SampleSummary":
        widths = {}
        observed = {}
        single = set()
        for key, data in frame.data.items():
            if isinstance(data, Labels):
                observed[key] = ObservedLevels.of(data, frame.used)
            else:
                widths[key] = 1 if data.ndim == 1 else data.shape[1]
                if data.dtype == np.float32:
                    single.add(key)
        sums = weight_sums(frame, weights.name, weight_type) if weights else 0.0
        types = {name: type_of(column) for name, column in frame.columns.items()}
        return cls(frame.size, frame.dropped, widths, observed, frozenset(single), sums, types)

    def __add__(self, other: "SampleSummary") -> "SampleSummary":
        dropped = self.dropped + other.dropped
        shared = {key: _merged(ours, other.labels[key]) for key, ours in self.labels.items() if key in other.labels}
        # A partition with no rows cannot tell a column of text from one of numbers.
        if not self.size or not other.size:
            kept = self if self.size else other
            return replace(kept, dropped=dropped, labels={**kept.labels, **shared})
        if mixed := self.labels.keys() ^ other.labels.keys():
            raise DataError(f"{listing(mixed)} holds numbers in some partitions and text in others. Convert it.")
        single = self.single_precision | other.single_precision
        sums = self.weight_sums + other.weight_sums
        return SampleSummary(self.size + other.size, dropped, self.widths, shared, single, sums, self.types)

    def describe_dropped(self, subset: bool = False) -> str:
        """The rows left out, by cause."""
        causes = [(cause, count) for cause, count in self.dropped.items() if subset or cause.kind != "subset"]
        if not causes:
            return ""
        if len(causes) == 1:
            ((cause, count),) = causes
            return f"{counted(count, 'row')} dropped {_PHRASES[cause.kind].format(cause.name)}."
        phrases = [f"{count:,} {_PHRASES[cause.kind].format(cause.name)}" for cause, count in causes]
        return f"{counted(sum(count for _, count in causes), 'row')} dropped: {listing(phrases)}."

    def settle(self, key: str, variable: Variable) -> Variable:
        """The variable with its kind and levels fixed."""
        if key not in self.labels:
            return Variable(variable.name, variable.expression, "number")
        observed = self.labels[key]
        refuse_rounded(rounded_ids(observed.levels), variable.title)
        if not variable.declared:
            _refuse_misleading(variable, observed)
        if variable.kind == "group":
            return replace(variable, levels=observed.levels)
        self._refuse_identifier(key, variable, len(observed.levels))
        return replace(variable, kind="label", levels=_levels(key, variable, observed))

    def _refuse_identifier(self, key: str, variable: Variable, count: int) -> None:
        remedy = "Leave it out, group its values, or use it in cluster=."
        if count > limits.LEVELS:
            message = f"{variable.name} has more than {limits.LEVELS:,} levels, the limit. {remedy}"
            raise DataError(message) if key.startswith(AUXILIARY) else TooManyLevels(message, variable)
        if count == self.size > 200 and not key.startswith(AUXILIARY):
            raise DataError(f"{variable.name} has a different level in each of the {count:,} rows. {remedy}")


def _refuse_misleading(variable: Variable, observed: ObservedLevels) -> None:
    """Raise if the labels are not the factor that they would be taken for."""
    verbatim = f", or write C({variable.typed_title}) to take the labels as they are"
    numbers = _all_numbers(observed.levels)
    if observed.categories is not None and variable.kind == "any":
        refuse_value_labels(observed.categories, variable.name, verbatim)
    if observed.categories is None and variable.kind != "group" and not (variable.kind == "label" and numbers):
        key = observed.key if isinstance(variable.expression, Column) else None
        refuse_disguised(observed.levels, variable.name, key, observed.unused, verbatim)
    if (variable.kind == "group" or len(observed.levels) <= limits.LEVELS) and not numbers:
        # A factor's labels are stripped, so those that differ only by the spaces around them are one level.
        pooled = variable.kind != "group"
        distinct = (
            dict(zip(stripped(observed.levels), observed.levels, strict=True)).values() if pooled else observed.levels
        )
        refuse_near_twins(distinct, variable.name, verbatim)


def _all_numbers(levels: list[Hashable]) -> bool:
    return set(map(type, levels)) <= {int, float, bool}


def _merged(ours: ObservedLevels, theirs: ObservedLevels) -> ObservedLevels:
    """Partitions that differ in their categories pool them in order, as Dask's `compute` does."""
    levels = list(dict.fromkeys(ours.levels + theirs.levels))
    if ours.categories is None or theirs.categories is None:
        unused = list(dict.fromkeys(ours.unused + theirs.unused))
        return (ours if ours.levels else theirs)._replace(levels=levels, unused=unused)
    return ours._replace(levels=levels, categories=list(dict.fromkeys(ours.categories + theirs.categories)))


def _levels(key: str, variable: Variable, observed: ObservedLevels) -> list[Hashable]:
    order = observed.categories
    if variable.declared and variable.declared.levels is not None:
        order = variable.declared.levels
        refuse_unknown(observed.levels, order, variable.name)
    if order is not None:
        present = set(observed.levels)
        levels = [level for level in dict.fromkeys(order) if level in present]
    elif all(isinstance(level, bool) for level in observed.levels) and not key.startswith(AUXILIARY):
        # A boolean that never varies stays in the table, as an omitted column.
        levels = [False, True]
    else:
        levels = in_order(observed.levels)
    return levels if variable.declared else list(dict.fromkeys(stripped(levels)))
