"""The rows of a fit, divided by the levels of some columns."""

import itertools
from collections import Counter
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from glmkit import limits
from glmkit.arrays import Array, Positions
from glmkit.data.labels import in_order
from glmkit.data.model_frame import RESPONSE
from glmkit.data.parts import Parts
from glmkit.data.tables import Table
from glmkit.design.rows import Part, Rows
from glmkit.design.sample import Sample
from glmkit.errors import DataError, GlmkitError, did_you_mean, listing
from glmkit.formula.expression import Column
from glmkit.inference.scenarios import Scenario

_Key = tuple[Hashable, ...]
_Given = str | pd.Series


def subgroups(
    scenarios: Parts[Scenario], sample: Sample, rows: Rows, over: object
) -> list[tuple[dict[str, Hashable], Parts[Scenario]]]:
    """The labels and the rows of each combination that occurs. `over` holds names of columns, or Series."""
    if over is None:
        return [({}, scenarios)]
    given: list[Any] = list(over) if isinstance(over, list | tuple) else [over]
    if not given or not all(isinstance(each, str | pd.Series) for each in given):
        raise GlmkitError("over= takes the name of a column, a Series on the data's index, or a list of them.")
    columns = {_title(each, i): each for i, each in enumerate(given)}
    if any(isinstance(each, pd.Series) for each in given):
        sample.tables.only("over= with a Series")
    divided = scenarios.zip(sample.tables.zip(rows.parts)).map(partial(_divided, columns))
    keys = list(divided.reduce(lambda pair: set(pair[1]), set.union))
    ranks = [
        _ranks(sample, scenarios, name, column, {key[i] for key in keys})
        for i, (name, column) in enumerate(columns.items())
    ]
    keys.sort(key=lambda key: [rank[level] for rank, level in zip(ranks, key, strict=True)])
    return [(dict(zip(columns, key, strict=True)), divided.map(partial(_group, key))) for key in keys]


def _title(given: _Given, position: int) -> str:
    return given if isinstance(given, str) else str(given.name or f"over{position or ''}")


def _column(table: Table, name: str, given: _Given) -> pd.Series:
    if isinstance(given, pd.Series):
        if given.index.equals(table.index):
            return given
        if not given.index.is_unique:
            raise DataError(f"over={name} cannot be matched with the rows. Give it the index of the fit's data.")
        return given.reindex(table.index)
    if given not in table.columns:
        raise GlmkitError(
            f"over={given!r} is not among the columns that the fit kept: {listing(table.columns)}."
            f"{did_you_mean(given, table.columns)} For any other column, write over=df[{given!r}]."
        )
    return table.columns[given]


def _factor(scenario: Scenario, given: _Given) -> tuple[Array, Sequence[Any]] | None:
    """The codes and the levels of a column that the model has as a factor, or that names one."""
    if not isinstance(given, str):
        return None
    for key, variable in scenario.design.regressors.items():
        if variable.levels and key in scenario.part.values and (key == given or variable.expression == Column(given)):
            return scenario.part.values[key], variable.levels
    return None


def _coded(table: Table, part: Part, name: str, given: _Given) -> tuple[Array, Sequence[Any]]:
    column = _column(table, name, given)
    codes, labels = pd.factorize(column if part.used is None else column.iloc[part.used])
    if (codes < 0).any():
        raise DataError(f"over={name} is missing in some rows of the fit. Give those a label, with fillna.")
    return codes, labels.tolist()


def _divided(
    columns: Mapping[str, _Given], given: tuple[Scenario, tuple[Table, Part]]
) -> tuple[Scenario, dict[_Key, slice]]:
    """One partition with each combination's rows together, and where they are."""
    scenario, (table, part) = given
    coded = [_factor(scenario, column) or _coded(table, part, name, column) for name, column in columns.items()]
    sizes = [len(labels) for _, labels in coded]
    if np.prod(sizes, dtype=float) > limits.LEVELS:
        raise GlmkitError(f"over={listing(columns)} makes over {limits.LEVELS:,} groups, the limit. Use fewer levels.")
    if not scenario.size:
        return scenario, {}
    cells = np.ravel_multi_index([codes for codes, _ in coded], sizes)
    spans = itertools.pairwise([0, *np.bincount(cells).cumsum().tolist()])
    keys = itertools.product(*(labels for _, labels in coded))
    # numpy sorts short integers in linear time.
    order = cells.astype(np.min_scalar_type(np.prod(sizes))).argsort(kind="stable")
    return _taken(scenario, order), {key: slice(a, b) for key, (a, b) in zip(keys, spans, strict=False) if b > a}


def _taken(scenario: Scenario, rows: Positions | slice) -> Scenario:
    """Some rows, without the response. A column that is itself a variable is copied only once."""
    part, design = scenario.part, scenario.design
    index = pd.RangeIndex(len(range(part.size)[rows] if isinstance(rows, slice) else rows))

    def taken(arrays: Mapping[str, Array]) -> dict[str, Array]:
        needed = {key: array for key, array in arrays.items() if key != RESPONSE}
        return {key: array[rows] for key, array in needed.items()} if isinstance(rows, slice) else _copied(needed, rows)

    part = Part(index, taken(part.values), taken(part.auxiliary), taken(part.labels))
    columns = {}
    for name, column in scenario.table.columns.items():
        is_variable = name in part.values and design.regressors[name].expression == Column(name)
        is_same = is_variable and design.regressors[name].levels is None and column.dtype == part.values[name].dtype
        columns[name] = pd.Series(part.values[name] if is_same else column.array[rows], index, name=name, copy=False)
    return replace(scenario, table=Table(index, columns), part=part)


def _copied(arrays: Mapping[str, Array], rows: Positions) -> dict[str, Array]:
    """Some rows of each array. Those of one type share an allocation, which takes far fewer page faults."""
    counts = Counter((array.shape[1:], array.dtype) for array in arrays.values())
    spare = {(shape, dtype): iter(np.empty((n, len(rows), *shape), dtype)) for (shape, dtype), n in counts.items()}
    # In its default mode, `take` would write to a buffer first.
    return {key: each.take(rows, 0, next(spare[each.shape[1:], each.dtype]), "clip") for key, each in arrays.items()}


def _group(key: _Key, divided: tuple[Scenario, Mapping[_Key, slice]]) -> Scenario:
    scenario, spans = divided
    return _taken(scenario, spans.get(key, slice(0)))


def _ranks(
    sample: Sample, scenarios: Parts[Scenario], name: str, given: _Given, present: set[Hashable]
) -> dict[Hashable, int]:
    """The place of each level: as in the model's factor or the column's categories, or else sorted."""
    known = scenarios.first(lambda scenario: list((_factor(scenario, given) or ((), ()))[1]))
    if not known:
        dtype = sample.tables.first(lambda table: _column(table, name, given).dtype)
        known = dtype.categories.tolist() if isinstance(dtype, pd.CategoricalDtype) else []
    return {level: rank for rank, level in enumerate([*known, *in_order(list(present.difference(known)))])}
