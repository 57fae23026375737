"""Fixes whatever the terms learn from the data: means, knots and polynomial coefficients."""

import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from glmkit.arrays import Array, Mask, union
from glmkit.data.parts import Parts
from glmkit.data.quantiles import order_statistics
from glmkit.data.tables import Table, Variable, failure
from glmkit.errors import DataError, FormulaError
from glmkit.formula.evaluation import absent, evaluate
from glmkit.formula.expression import Call, Column, Constant, Method, Node, StatefulCall, contains, rewrite
from glmkit.formula.transforms import Stateful
from glmkit.formula.values import Value, as_numbers, as_series, is_time


@dataclass(frozen=True)
class SampleValues:
    """The values of some expressions on the rows of the sample where they have one."""

    samples: Parts[tuple[Table, Mask | None]]
    nodes: tuple[Node, ...]
    values: Parts[list[Array | pd.Series]]

    @classmethod
    def of(cls, samples: Parts[tuple[Table, Mask | None]], *nodes: Node) -> "SampleValues":
        return cls(samples, nodes, samples.map(partial(_present, nodes)))

    def beside(self, *others: Any) -> "SampleValues":
        return SampleValues.of(self.samples, *self.nodes, *(node for other in others for node in other.nodes))

    def reduce(self, summarise: Callable[..., object], merge: Callable[..., object] = operator.add) -> Any:
        return self._reduce(lambda values: summarise(*map(_numbers, values)), merge)

    def _reduce(self, summarise: Callable[[list[Array | pd.Series]], object], merge: Callable[..., object]) -> object:
        summary = self.values.reduce(lambda values: summarise(values) if len(values[0]) else None, merge)
        if summary is None:
            raise DataError("no row of the sample has a value to learn from. Check for missing values.")
        return summary

    def mean(self, function: Callable[..., Array] | None = None) -> Any:
        def total(*values: Array) -> Array:
            return np.append((function(*values) if function else values[0]).sum(axis=0), len(values[0]))

        *sums, count = self.reduce(total)
        return sums[0] / count if len(sums) == 1 else np.array(sums) / count

    def extreme(self, pick: Callable[..., object]) -> Any:
        def local(values: list[Array | pd.Series]) -> object:
            extreme = getattr(values[0] if is_time(values[0]) else _numbers(values[0]), pick.__name__)()
            return extreme.item() if isinstance(extreme, np.generic) else extreme

        return self._reduce(local, pick)

    def dtype(self) -> Any:
        dtype = self.values.first(_dtype)
        return self.values.reduce(_dtype, _pooled) if isinstance(dtype, pd.CategoricalDtype) else dtype

    def quantiles(self, shares: Sequence[float]) -> Array:
        if not all(0 <= share <= 1 for share in shares):
            raise FormulaError("a quantile must lie between 0 and 1.")
        places = np.multiply(shares, self.reduce(len) - 1)
        ranks = np.concatenate([np.floor(places), np.ceil(places)]).astype(int)
        below, above = np.split(order_statistics(self.values.map(lambda values: _numbers(values[0])), ranks), 2)
        return np.asarray(below + places % 1 * (above - below))


def _dtype(values: list[Array | pd.Series]) -> object:
    return values[0].dtype if len(values[0]) else None


def _pooled(ours: pd.CategoricalDtype, theirs: pd.CategoricalDtype) -> pd.CategoricalDtype:
    """Partitions that differ in their categories pool them in order, as Dask's `compute` does."""
    return pd.CategoricalDtype(ours.categories.append(theirs.categories).unique(), ours.ordered)


def _present(nodes: tuple[Node, ...], sample: tuple[Table, Mask | None]) -> list[Array | pd.Series]:
    table, excluded = sample
    values = [evaluate(node, table) for node in nodes]
    excluded = union(excluded, *(value.missing for value in values))
    return [value.data if excluded is None else value.data[~excluded] for value in values]


def _numbers(data: Array | pd.Series) -> Array:
    numbers = np.asarray(as_numbers(Value(data), getattr(data, "name", None) or "its variable"), float)
    if not np.isfinite(numbers).all():
        raise DataError("its variable is infinite in some rows. Rescale it, or make those values missing.")
    return numbers


def learn(variables: list[Variable], tables: Parts[Table], weights: Variable | None) -> list[Variable]:
    """The variables with nothing left to learn. They learn from the rows that every variable will have."""
    terms = [variable.expression for variable in variables if not isinstance(variable.expression, Column)]
    if not any(contains(term, StatefulCall) for term in terms):
        return variables
    samples = tables.map(lambda table: (table, excluded_rows(variables, weights, table)))

    def learn_call(node: Node) -> Node:
        if not isinstance(node, StatefulCall):
            return node
        if isinstance(node.function, Stateful):
            return _memorised(node, samples.only("a stateful transform of your own"))
        rows = tuple(operand for operand in node.operands if not isinstance(operand, Constant))
        result = node.apply(
            [o.value if isinstance(o, Constant) else SampleValues.of(samples, o) for o in node.operands]
        )
        if node.summary:
            return Constant(result)
        if result is None:
            return rows[0]
        return Call(result.function, (*rows, *map(Constant, result.state.values())), tuple(result.state))

    learnt = []
    for variable in variables:
        try:
            learnt.append(replace(variable, expression=rewrite(variable.expression, learn_call)))
        except Exception as error:
            raise failure(variable.name, error) from error
    return learnt


def _memorised(node: StatefulCall, sample: tuple[Table, Mask | None]) -> Node:
    """A user's transform gets Series, as it does from patsy, but only the rows of the sample."""
    table, excluded = sample
    values = [evaluate(operand, table) for operand in node.operands]
    excluded = union(excluded, *(value.missing for value in values))
    used = slice(None) if excluded is None else ~excluded
    arguments = [
        value.data if isinstance(operand, Constant) else as_series(Value(value.data[used]), table.index[used])
        for operand, value in zip(node.operands, values, strict=True)
    ]
    return Call(Method("transform"), (Constant(node.apply(arguments)), *node.operands), node.keywords)


def excluded_rows(variables: list[Variable], weights: Variable | None, table: Table) -> Mask | None:
    """The rows that the sample will lack because of these variables, as far as is known before learning."""
    masks = [None if table.chosen is None else ~table.chosen]
    for variable in variables:
        if not contains(variable.expression, StatefulCall):
            value = variable.read(table)
            masks += [value.missing, value.data == 0 if variable is weights else None]
            continue
        try:
            masks.append(absent(variable.expression, table))
        except Exception as error:
            raise failure(variable.name, error) from error
    return union(*masks)
