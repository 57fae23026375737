"""Finds functions that we do not know, such as `rank`, which make one row's value depend on the others."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np
import pandas as pd

from glmkit.arrays import Array, spread
from glmkit.design.parts import Parts
from glmkit.design.tables import Table, Variable
from glmkit.formula.evaluation import is_numerical
from glmkit.formula.expression import Call, Lag, rewrite, walk


def cross_row_terms(variables: Iterable[Variable], tables: Parts[Table]) -> list[str]:
    """The names of the variables that have such a function. It takes a pass only if some function is unknown."""
    suspects = [v for v in variables if any(isinstance(n, Call) and not is_numerical(n) for n in walk(v.expression))]

    def names(table: Table) -> list[str]:
        return [variable.name for variable in suspects if len(table.index) > 1 and _looks_across_rows(variable, table)]

    return list(tables.reduce(names)) if suspects else []


def _looks_across_rows(variable: Variable, table: Table) -> bool:
    """It is tried on a few small sets of rows, which must get the values that they have in the whole table."""
    tree = rewrite(variable.expression, lambda node: node.operand if isinstance(node, Lag) else node)
    unlagged = replace(variable, expression=tree)
    whole = unlagged.evaluate(table)
    present = np.arange(len(table.index)) if whole.missing is None else np.flatnonzero(~whole.missing)
    some = present[spread(len(present), 200)]
    for positions in (some, some[:1], some[-1:], some[len(some) // 2 :][:1], some[::-3]):
        try:
            part = unlagged.evaluate(table.take(positions))
            if part.missing is not None or not _same(np.asarray(whole.data)[positions], np.asarray(part.data)):
                return True
        except Exception:
            return True
    return False


def _same(left: Array, right: Array) -> bool:
    if left.dtype.kind == "f":
        return left.shape == right.shape and np.allclose(left, right, rtol=1e-10, atol=0)
    return bool(pd.Series(left).astype(object).equals(pd.Series(right).astype(object)))
