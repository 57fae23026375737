"""Refuses a comparison, in a formula or in subset=, that cannot mean what was typed.

pandas takes `origin != 0` to be true in every row of a column of labels, and `sex != 'male'` where they read 'Male'.
"""

import ast
import math
import re
from collections.abc import Iterable, Iterator, Mapping
from functools import partial
from typing import NamedTuple, cast

import numpy as np
import pandas as pd

from glmkit.data.sources import Source
from glmkit.data.tables import Table, TimeSpec, Variable
from glmkit.errors import DataError, FormulaError, did_you_mean, listing
from glmkit.formula.expression import (
    Call,
    Column,
    Constant,
    Lag,
    Method,
    Node,
    StatefulCall,
    columns_of,
    contains,
    walk,
)
from glmkit.formula.hints import in_python
from glmkit.formula.hygiene import folded
from glmkit.formula.operators import COMPARISONS
from glmkit.formula.text import STRING, as_typed, translate, unquote
from glmkit.formula.values import is_category, is_number, is_time, plain_times

_EQUALITIES = frozenset([np.equal, np.not_equal, *map(Method, ["isin", "eq", "ne"])])
_RANKINGS = (COMPARISONS - _EQUALITIES) | set(map(Method, ["lt", "le", "gt", "ge", "between"]))
_QUERY_TOKEN = re.compile(rf"{STRING}|`[^`]*`|@(\w+)|[&|^#]")


class _Comparison(NamedTuple):
    """An expression, and the fixed values that it is compared with in some `place`."""

    place: str
    node: Node
    values: list[object]
    equality: bool


class _Contents(NamedTuple):
    """What an expression holds: "numbers", "dates", "durations", or "labels" with all of them."""

    kind: str
    labels: dict[object, None]


def check_comparisons(
    variables: Iterable[Variable], subset: object, source: Source, scope: Mapping[str, object]
) -> list[str]:
    """Raise if a value is of another type or letter case than its column. Return notes on labels that no row has."""
    comparisons = [each for v in variables if not isinstance(v.expression, Column) for each in _in_variable(v)]
    if isinstance(subset, str):
        comparisons += _in_query(subset, source, scope)
    comparisons = [each for each in comparisons if not _is_plain(each, source)]
    if not comparisons:
        return []
    names = dict.fromkeys(name for each in comparisons for name in columns_of(each.node))
    contents = source.tables(names, TimeSpec(), None, scope).reduce(
        lambda table: [_contents(each, table) for each in comparisons], _merged
    )
    return [note for each, held in zip(comparisons, contents, strict=True) if held for note in _check(each, held)]


def _in_variable(variable: Variable) -> Iterator[_Comparison]:
    for call in walk(variable.expression):
        if isinstance(call, Call) and isinstance(call.function, np.ufunc | Method):
            equality = call.function in _EQUALITIES
            varying = [operand for operand in call.operands if not isinstance(operand, Constant)]
            if (equality or call.function in _RANKINGS) and len(varying) == 1 and not call.keywords:
                node = varying[0].operand if isinstance(varying[0], Lag) else varying[0]
                constants = [operand.value for operand in call.operands[:3] if isinstance(operand, Constant)]
                values = [value for constant in constants for value in _each(constant)]
                if contains(node, Column) and not contains(node, StatefulCall):
                    yield _Comparison(variable.name, node, values, equality)


def _each(value: object) -> list[object]:
    if isinstance(value, range):
        return [value.start]
    is_list = pd.api.types.is_list_like(value) and getattr(value, "ndim", 1) == 1
    return list(value) if is_list and isinstance(value, Iterable) else [value]


def _in_query(query: str, source: Source, scope: Mapping[str, object]) -> Iterator[_Comparison]:
    place = f"subset={query!r}"
    for node in ast.walk(_query_syntax(query)):
        if isinstance(node, ast.Compare):
            operands = [node.left, *node.comparators]
            pairs = [
                (column, value, isinstance(op, ast.Eq | ast.NotEq | ast.In | ast.NotIn))
                for left, op, right in zip(operands, node.ops, operands[1:], strict=False)
                for column, value in [(left, right), (right, left)]
            ]
        elif isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute) and node.args:
            pairs = [(node.func.value, node.args[0], True)] if Method(node.func.attr) in _EQUALITIES else []
        else:
            _refuse_bitwise(node, place, source)
            continue
        for column, value, equality in pairs:
            if (expression := _column(column, source)) and (values := _fixed(value, scope)):
                yield _Comparison(place, expression, values, equality)


def _query_syntax(query: str) -> ast.AST:
    """The query as pandas reads it, with @name as a set of that name. What Python cannot read is left to pandas."""

    def rewrite(match: re.Match[str]) -> str:
        if match[0] in "^#":
            advice = "For a power, write **." if match[0] == "^" else "It would end the query: leave it out."
            raise FormulaError(f"subset={query!r} holds {match[0]}. {advice}")
        return f"{{{match[1]}}}" if match[1] else {"&": " and ", "|": " or "}.get(match[0], match[0])

    if (rewritten := in_python(query)) != query:
        raise FormulaError(f"subset={query!r} is not a pandas query. Write subset={rewritten!r}.")
    code = translate(_QUERY_TOKEN.sub(rewrite, query))
    try:
        return ast.parse(code, mode="eval")
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return ast.Pass()


def _column(syntax: ast.expr, source: Source) -> Node | None:
    """A column, or one of its attributes such as `day.dt.year`."""
    if isinstance(syntax, ast.Attribute) and (owner := _column(syntax.value, source)):
        return Call(getattr, (owner, Constant(syntax.attr)))
    if isinstance(syntax, ast.Name) and source.has(name := unquote(syntax.id)):
        return Column(name)
    return None


def _fixed(syntax: ast.expr, scope: Mapping[str, object]) -> list[object]:
    match syntax:
        case ast.Set([ast.Name(name)]):
            value = scope.get(unquote(name), [])
            return [] if isinstance(value, pd.Series) else _each(value)
        case ast.List(items) | ast.Tuple(items):
            return [value for item in items for value in _fixed(item, scope)]
        case ast.UnaryOp(ast.USub(), ast.Constant(int() | float() as number)):
            return [-number]
        case ast.Constant(value):
            return [value]
    return []


def _refuse_bitwise(node: ast.AST, place: str, source: Source) -> None:
    """pandas works on the bits of whole numbers, so that `kids & (age > 30)` is false where kids is 2."""
    if not isinstance(node, ast.BoolOp) or not any(isinstance(side, ast.Compare) for side in node.values):
        return
    for side in node.values:
        negated = isinstance(side, ast.UnaryOp) and isinstance(side.op, ast.Not | ast.Invert)
        column = _column(side.operand if isinstance(side, ast.UnaryOp) else side, source)
        if isinstance(column, Column) and source.holds_numbers(column.name):
            tables = source.tables([column.name], TimeSpec(), None, {})
            if (negated and isinstance(node.op, ast.Or)) or tables.reduce(partial(_count_not_binary, column.name)):
                test = f"{as_typed(column.name, [column.name])} {'==' if negated else '!='} 0"
                raise DataError(
                    f"In {place}, {column.name} holds numbers, not True and False. Write {test} in its place."
                )


def _count_not_binary(name: str, table: Table) -> int:
    return int((~table.columns[name].dropna().isin([0, 1])).sum())


def _is_plain(comparison: _Comparison, source: Source) -> bool:
    """Whether numbers are compared with numbers, which needs no pass over the rows."""
    numbers = all(is_number(value) and not _is_missing(value) for value in comparison.values)
    return numbers and all(map(source.holds_numbers, columns_of(comparison.node)))


def _is_missing(value: object) -> bool:
    return value is None or (isinstance(value, float) and math.isnan(value))


def _contents(comparison: _Comparison, table: Table) -> _Contents | None:
    data, missing, _ = Variable(comparison.place, comparison.node).evaluate(table)
    if not len(data) or (missing is not None and missing.all()):
        return None
    if not isinstance(data, pd.Series):
        return _Contents("numbers", {})
    if is_time(data := plain_times(data)):
        return _Contents("durations" if data.dtype.kind == "m" else "dates", {})
    labels = data.cat.categories if is_category(data) else data.dropna().unique()
    return _Contents("labels", dict.fromkeys(labels.tolist()))


def _merged(ours: list[_Contents | None], theirs: list[_Contents | None]) -> list[_Contents | None]:
    return [_Contents(a.kind, a.labels | b.labels) if a and b else a or b for a, b in zip(ours, theirs, strict=True)]


def _check(comparison: _Comparison, held: _Contents) -> Iterator[str]:
    columns = columns_of(comparison.node)
    name = listing(columns) if isinstance(comparison.node, Column) else f"what is taken from {listing(columns)}"
    typed = as_typed(columns[0], columns)
    start = f"In {comparison.place}, {name}"
    if len(comparison.values) == 1 and _is_missing(comparison.values[0]):
        raise DataError(f"{start} is compared with a missing value. Write {typed}.isna() or {typed}.notna().")
    texts = [value for value in comparison.values if isinstance(value, str)]
    numbers = [cast(float, value) for value in comparison.values if is_number(value) and not _is_missing(value)]
    labels = [label for label in held.labels if isinstance(label, str)]
    # A list may hold both types on purpose, as the codes for a missing value do.
    if (
        texts
        and not numbers
        and (held.kind == "numbers" or (held.kind == "labels" and all(map(is_number, held.labels))))
    ):
        raise DataError(f"{start} holds no text, and is compared with {texts[0]!r}. Write a number, or True or False.")
    if numbers and not texts and labels and len(labels) == len(held.labels):
        example = str(numbers[0]) if str(numbers[0]) in held.labels else labels[0]
        raise DataError(
            f"{start} holds the labels {listing(map(repr, labels), most=4)}, and is compared with the number "
            f"{numbers[0]}. Compare it with a label in quotes, such as {example!r}, or convert it to numbers."
        )
    # In a formula a date counts in days, but a number this small is meant as a year.
    years = [number for number in numbers if 1000 <= number <= 2500]
    if held.kind == "dates" and years and (comparison.equality or not comparison.place.startswith("subset=")):
        raise DataError(
            f"{start} holds dates, and is compared with the number {years[0]}. "
            f"Write {typed}.dt.year, or a date in quotes such as '{years[0]:.0f}-01-01'."
        )
    if comparison.equality and labels:
        yield from _absent_labels(start, texts, labels)


def _absent_labels(start: str, texts: list[str], labels: list[str]) -> Iterator[str]:
    present = set(labels)
    similar = {folded(label): label for label in present.difference(texts)}
    for text in texts:
        if (label := similar.get(folded(text))) is None:
            continue
        if text not in present:
            raise DataError(
                f"{start} has {label!r} and no {text!r}, which differ only by case or spaces. Write {label!r}."
            )
        yield f"{start} also has the label {label!r}, which does not count as {text!r}."
    if absent := [text for text in texts if text not in present]:
        yield f"{start} has no label {listing(map(repr, absent), last='or')}.{did_you_mean(absent[0], labels[:1000])}"
