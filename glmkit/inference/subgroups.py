"""The rows of a fit, divided by the levels of some columns."""

from collections.abc import Hashable, Mapping
from functools import partial

import numpy as np
import pandas as pd

from glmkit import limits
from glmkit.arrays import Positions
from glmkit.data.labels import in_order
from glmkit.data.parts import Parts
from glmkit.data.tables import Table
from glmkit.design.rows import Part, Rows
from glmkit.design.sample import Sample
from glmkit.errors import DataError, GlmkitError, did_you_mean, listing
from glmkit.inference.scenarios import Scenario

_Key = tuple[Hashable, ...]


def subgroups(
    scenarios: Parts[Scenario], sample: Sample, rows: Rows, over: object
) -> list[tuple[dict[str, Hashable], Parts[Scenario]]]:
    """The labels and the rows of each combination that occurs. `over` holds names of columns, or Series."""
    given = list(over) if isinstance(over, list | tuple) else [] if over is None else [over]
    if not given:
        return [({}, scenarios)]
    if not all(isinstance(each, str | pd.Series) for each in given):
        raise GlmkitError("over= takes the name of a column, a Series on the data's index, or a list of them.")
    columns = {
        each if isinstance(each, str) else str(each.name or f"over{i or ''}"): each for i, each in enumerate(given)
    }
    if any(isinstance(each, pd.Series) for each in given):
        sample.tables.only("over= with a Series")
    positions = sample.tables.zip(rows.parts).map(partial(_positions, columns))
    keys = list(positions.reduce(set, set.union))
    for i, name in reversed(list(enumerate(columns))):
        ranks = {level: rank for rank, level in enumerate(_levels(sample, name, columns[name], {k[i] for k in keys}))}
        keys = [key for _, key in sorted(((ranks[key[i]], key) for key in keys), key=lambda pair: pair[0])]
    both = scenarios.zip(positions)
    return [(dict(zip(columns, key, strict=True)), both.map(partial(_taken, key))) for key in keys]


def _column(table: Table, name: str, given: str | pd.Series) -> pd.Series:
    if isinstance(given, pd.Series):
        if not (given.index.equals(table.index) or given.index.is_unique):
            raise DataError(f"over={name} cannot be matched with the rows. Give it the index of the fit's data.")
        return given if given.index.equals(table.index) else given.reindex(table.index)
    if given not in table.columns:
        raise GlmkitError(
            f"over={given!r} is not among the columns that the fit kept: {listing(table.columns)}."
            f"{did_you_mean(given, table.columns)} For any other column, write over=df[{given!r}]."
        )
    return table.columns[given]


def _positions(columns: Mapping[str, str | pd.Series], pair: tuple[Table, Part]) -> dict[_Key, Positions]:
    """Where each combination is among the used rows of one partition."""
    table, part = pair
    codes, keys = np.zeros(part.size, np.intp), list[_Key]([()])
    for name, given in columns.items():
        column = _column(table, name, given)
        own, labels = pd.factorize(column if part.used is None else column.iloc[part.used])
        if (own < 0).any():
            raise DataError(f"over={name} is missing in some rows of the fit. Give those a label, with fillna.")
        if len(keys) * len(labels) > limits.LEVELS:
            raise GlmkitError(f"over={name} makes more than {limits.LEVELS:,} groups, the limit. Bin it with pd.cut.")
        codes, keys = codes * len(labels) + own, [(*key, label) for key in keys for label in labels.tolist()]
    # numpy sorts short integers in linear time.
    order = codes.astype(np.min_scalar_type(len(keys))).argsort(kind="stable")
    groups = np.split(order, np.bincount(codes, minlength=len(keys)).cumsum())
    return {key: rows for key, rows in zip(keys, groups, strict=False) if len(rows)}


def _levels(sample: Sample, name: str, given: str | pd.Series, present: set[Hashable]) -> list[Hashable]:
    """In the order of a categorical's categories, or else sorted."""
    dtype = sample.tables.first(lambda table: _column(table, name, given).dtype)
    known = dtype.categories.tolist() if isinstance(dtype, pd.CategoricalDtype) else []
    return [*known, *in_order(list(present.difference(known)))]


def _taken(key: _Key, pair: tuple[Scenario, Mapping[_Key, Positions]]) -> Scenario:
    scenario, positions = pair
    return scenario.take(positions.get(key, np.arange(0)))
