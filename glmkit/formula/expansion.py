"""The terms that patsy's parse tree stands for, by patsy's rules and in its order.

patsy's own expansion recurses once for each operator and has no bound, so a long sum overflows the stack and
`(a + b + ...)**12` fills the memory. This one loops along a chain of operators, and stops at the limits.
"""

from collections.abc import Iterable
from itertools import chain
from typing import Any, NamedTuple, TypeAlias

from patsy import EvalFactor, PatsyError

from glmkit import limits
from glmkit.errors import FormulaError, shortened
from glmkit.formula.text import backticked, quote, unquote

Term = tuple[str, ...]
"""The code of each variable in a product. The intercept is the empty product."""

# a:b and b:a are one term, which keeps its first spelling.
_Terms: TypeAlias = dict[frozenset[str], Term]

_STRAYS = {"NUMBER": "no number but 0 or 1 is a term", "-": "nothing precedes the -", "~": "it has a second ~"}


class Dot(NamedTuple):
    """The columns that `.` stands for, and those that it leaves out since they have another role."""

    columns: tuple[str, ...] = ()
    spared: tuple[str, ...] = ()


class _Sum(NamedTuple):
    """Some terms, and whether the intercept was added to them, taken from them, or not mentioned (None)."""

    terms: _Terms
    intercept: bool | None = None


def expand(tree: Any, dot: Dot) -> tuple[Term, ...]:
    """The terms of a right side."""
    terms, intercept = _expand(tree, dot, depth=0)
    # Only the intercept may go by that name, since tables and tests know it by it.
    named = [tuple("Q('Intercept')" if code == "Intercept" else code for code in term) for term in terms.values()]
    return tuple(named) if intercept is False else ((), *named)


def written(node: Any) -> str:
    """The text of a node. patsy's origins leave out the outer brackets of their first and last operands."""
    code = node.origin.relevant_code()
    depths = [0]
    for character in code:
        depths.append(depths[-1] + (character == "(") - (character == ")"))
    return shortened(backticked("(" * -min(depths) + code + ")" * (depths[-1] - min(depths))))


def _expand(node: Any, dot: Dot, depth: int) -> _Sum:
    if depth > limits.FORMULA_DEPTH:
        raise FormulaError(f"The formula nests more than {limits.FORMULA_DEPTH} deep. Simplify it.")
    operations = []
    while len(node.args) == 2 and node.type != "~":
        operations.append(node)
        node = node.args[0]
    result = _operand(node, dot, depth)
    multiplied = [node]
    for node in reversed(operations):
        multiplied = [*multiplied, node.args[1]] if node.type in (":", "*") else []
        _refuse_own_product(node, multiplied)
        if node.type == "**":
            result = _Sum(_power(node, _without_intercept(node, result)))
        elif node.type in "+-":
            result = _add_or_remove(node, result, _expand(node.args[1], dot, depth + 1), dot)
        else:
            right = _without_intercept(node, _expand(node.args[1], dot, depth + 1))
            result = _Sum(_product(node, _without_intercept(node, result), right))
    return result


def _operand(node: Any, dot: Dot, depth: int) -> _Sum:
    match node.type:
        case "ZERO" | "ONE":
            return _Sum({}, node.type == "ONE")
        case "+":
            return _expand(node.args[0], dot, depth + 1)
        case "-" if node.args[0].type in ("ZERO", "ONE"):
            return _Sum({}, node.args[0].type == "ZERO")
        case "PYTHON_EXPR" if node.token.extra != ".":
            return _Sum(_gathered(node, {}, [(EvalFactor(node.token.extra).code,)]))
        case "PYTHON_EXPR" if dot.columns:
            return _Sum(_gathered(node, {}, ((quote(name),) for name in dot.columns)))
        case "PYTHON_EXPR":
            raise FormulaError("The . stands for all other columns, but the data has no others.")
    raise PatsyError(_STRAYS[node.type], node)


def _refuse_own_product(node: Any, operands: list[Any]) -> None:
    """patsy reads x:x as x, where Stata's c.x#c.x is the square."""
    codes = [operand.token.extra if operand.type == "PYTHON_EXPR" else None for operand in operands]
    if codes and codes[-1] not in (None, ".") and codes[-1] in codes[:-1]:
        name = written(operands[-1])
        raise FormulaError(f"{written(node)} crosses {name} with itself. For its square, write I({name}^2).")


def _add_or_remove(node: Any, left: _Sum, right: _Sum, dot: Dot) -> _Sum:
    adds = node.type == "+"
    if adds:
        _gathered(node, left.terms, right.terms.values())
    else:
        absent = [term for key, term in right.terms.items() if left.terms.pop(key, None) is None]
        absent = [term for term in absent if len(term) > 1 or unquote(term[0]) not in dot.spared]
        if absent:
            raise _nothing_to_remove(node, absent[0])
    if right.intercept or node.args[1].type == "ZERO":
        return _Sum(left.terms, right.intercept == adds)
    return left


def _nothing_to_remove(node: Any, term: Term) -> FormulaError:
    before = node.args[0].args[1] if node.args[0].type in ("+", "-") and node.args[0].args[1:] else node.args[0]
    message = f"The - removes {unquote(':'.join(term))}, which is not among the terms before it."
    if before.type != "PYTHON_EXPR" or before.token.extra == "." or len(term) > 1:
        return FormulaError(f"{message} Check its spelling, or leave it out.")
    first, last = written(before), backticked(term[0])
    return FormulaError(
        f"{message} For a difference, write I({first} - {last}). For a range of columns, write each, with + between. "
        "A name with a hyphen goes in backticks."
    )


def _without_intercept(node: Any, operand: _Sum) -> _Terms:
    if operand.intercept:
        raise PatsyError("the intercept cannot be crossed with a term", node)
    return operand.terms


def _product(node: Any, left: _Terms, right: _Terms) -> _Terms:
    if node.type == "/":
        outer = tuple(dict.fromkeys(chain.from_iterable(left.values())))
        return _gathered(node, left, _crossed(node, [outer], list(right.values())))
    crossed = _crossed(node, list(left.values()), list(right.values()))
    return _gathered(node, {}, crossed) if node.type == ":" else _gathered(node, left, chain(right.values(), crossed))


def _power(node: Any, terms: _Terms) -> _Terms:
    if len(terms) < 2:
        text = written(node)
        raise FormulaError(f"In a formula, {text} crosses terms and takes no power. For a power, write I({text}).")
    exponent = node.args[1]
    digits = exponent.token.extra if exponent.type in ("ONE", "NUMBER") else ""
    if not digits.isdecimal() or not float(digits):
        raise PatsyError("** needs a positive whole number", exponent)
    base, known = list(terms.values()), 0
    for _ in range(1, int(min(float(digits), len(base)))):
        # Only the terms of the last round can give new ones.
        latest, known = list(terms.values())[known:], len(terms)
        _gathered(node, terms, _crossed(node, base, latest))
    return terms


def _crossed(node: Any, left: list[Term], right: list[Term]) -> Iterable[Term]:
    # Pairs repeat, so there may be more of them than of terms, but not endlessly more.
    if len(left) * len(right) > 20 * limits.TERMS:
        raise _too_many_terms(node)
    return (tuple(dict.fromkeys(first + second)) for first in left for second in right)


def _gathered(node: Any, terms: _Terms, more: Iterable[Term]) -> _Terms:
    """Add to `terms` those that it lacks."""
    for term in more:
        terms.setdefault(frozenset(term), term)
        if len(terms) > limits.TERMS:
            raise _too_many_terms(node)
        if len(term) > limits.VARIABLES_IN_A_TERM:
            raise FormulaError(
                f"{written(node)} multiplies more than {limits.VARIABLES_IN_A_TERM} variables, the limit. "
                "Compute the product as a column first."
            )
    return terms


def _too_many_terms(node: Any) -> FormulaError:
    return FormulaError(
        f"{written(node)} expands to more than {limits.TERMS:,} terms, the limit. "
        "Use fewer variables or lower-order interactions."
    )
