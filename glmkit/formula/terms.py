"""A formula's response and terms, from patsy's parse of its text, by patsy's rules and in its order.

patsy's own expansion recurses once for each operator and has no bound, so a long sum overflows the stack and
`(a + b + ...)**12` fills the memory. This one loops along a chain of operators, and stops at the limits.
"""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import chain
from tokenize import TokenError
from typing import NamedTuple, TypeAlias

from patsy import EvalFactor, PatsyError
from patsy.infix_parser import ParseNode
from patsy.parse_formula import parse_formula

from glmkit import limits
from glmkit.errors import FormulaError, shortened
from glmkit.formula.hints import lookalike
from glmkit.formula.text import backticked, quote, translate, unquote

Term = tuple[str, ...]
"""The code of each variable in a product. The intercept is the empty product."""

# a:b and b:a are one term, which keeps its first spelling.
_Terms: TypeAlias = dict[frozenset[str], Term]

_NOT_TERMS = {"NUMBER": "no number but 0 or 1 is a term", "-": "nothing precedes the -", "~": "it has a second ~"}


@dataclass(frozen=True)
class Formula:
    """The code of the response, and the terms in the order written."""

    response: str
    terms: tuple[Term, ...]

    @cached_property
    def variables(self) -> tuple[str, ...]:
        """The code of each variable on the right, once."""
        return tuple(dict.fromkeys(code for term in self.terms for code in term))

    @cached_property
    def named_terms(self) -> tuple[tuple[str, ...], ...]:
        """The terms, with each variable under the name that users see."""
        return tuple(tuple(map(unquote, term)) for term in self.terms)


@lru_cache(maxsize=256)
def parse(text: str, others: tuple[str, ...] = (), spared: tuple[str, ...] = ()) -> Formula:
    """Read a formula, in which `.` stands for the columns `others`, and leaves out those that are `spared`.

    >>> parse("y ~ a * b - 1")
    Formula(response='y', terms=(('a',), ('b',), ('a', 'b')))
    """
    response, right = sides_of(text)
    with _syntax_errors(text):
        terms, intercept = _expand(right, _Dot(others, spared), depth=0)
    # Only the intercept may have that name, since tables and tests find it by name.
    named = [tuple("Q('Intercept')" if code == "Intercept" else code for code in term) for term in terms.values()]
    return Formula(response, tuple(named) if intercept is False else ((), *named))


@lru_cache(maxsize=256)
def sides_of(text: str) -> tuple[str, ParseNode]:
    """The code of the response, and patsy's tree of the right side."""
    with _syntax_errors(text):
        tree = parse_formula(translate(text))
        if tree.type != "~" or len(tree.args) != 2:
            raise FormulaError(f"{shortened(text)!r} has no response. Write it as in 'y ~ x + z'.{lookalike(text)}")
        response, right = tree.args
        if response.type == "~":
            raise PatsyError("it has a second ~", tree.token)
        if response.type != "PYTHON_EXPR":
            raise FormulaError(f"The response must be one variable. For arithmetic, write I({_written(response)}).")
        return EvalFactor(response.token.extra).code, right


@contextmanager
def _syntax_errors(text: str) -> Iterator[None]:
    try:
        yield
    except (PatsyError, SyntaxError, TokenError, AssertionError, UnicodeError) as error:
        message = f"Cannot read the formula {shortened(text)!r}"
        if not isinstance(error, PatsyError) or (origin := error.origin) is None:
            raise FormulaError(
                f"{message}. Check its brackets and quotes, and put awkward names in backticks."
            ) from None
        marks = " " * len(unquote(origin.code[: origin.start])) + "^" * len(unquote(origin.relevant_code()))
        raise FormulaError(
            f"{message}: {error.message}\n    {unquote(origin.code)}\n    {marks}\n"
            "Arithmetic goes inside I(), and awkward names in backticks."
        ) from None


class _Dot(NamedTuple):
    """The columns that `.` stands for, and those that it leaves out since they have another role."""

    columns: tuple[str, ...] = ()
    spared: tuple[str, ...] = ()


class _Sum(NamedTuple):
    """Some terms, and whether the intercept was added to them, taken from them, or not mentioned (None)."""

    terms: _Terms
    intercept: bool | None = None


def _written(node: ParseNode) -> str:
    """The text of a node. patsy's origins leave out the outer brackets of their first and last operands."""
    code = node.origin.relevant_code()
    depths = [0]
    for character in code:
        depths.append(depths[-1] + (character == "(") - (character == ")"))
    return shortened(backticked("(" * -min(depths) + code + ")" * (depths[-1] - min(depths))))


def _expand(node: ParseNode, dot: _Dot, depth: int) -> _Sum:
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


def _operand(node: ParseNode, dot: _Dot, depth: int) -> _Sum:
    match node.type:
        case "ZERO" | "ONE":
            return _Sum({}, node.type == "ONE")
        case "+":
            return _expand(node.args[0], dot, depth + 1)
        case "-" if node.args[0].type in ("ZERO", "ONE"):
            return _Sum({}, node.args[0].type == "ZERO")
        case "PYTHON_EXPR" if node.token.extra != ".":
            return _Sum(_extended(node, {}, [(EvalFactor(node.token.extra).code,)]))
        case "PYTHON_EXPR" if dot.columns:
            return _Sum(_extended(node, {}, ((quote(name),) for name in dot.columns)))
        case "PYTHON_EXPR":
            raise FormulaError("The . stands for all other columns, but the data has no others.")
    raise PatsyError(_NOT_TERMS[node.type], node)


def _refuse_own_product(node: ParseNode, operands: list[ParseNode]) -> None:
    """patsy reads x:x as x, where Stata's c.x#c.x is the square."""
    codes = [operand.token.extra if operand.type == "PYTHON_EXPR" else None for operand in operands]
    if codes and codes[-1] not in (None, ".") and codes[-1] in codes[:-1]:
        name = _written(operands[-1])
        raise FormulaError(f"{_written(node)} crosses {name} with itself. For its square, write I({name}^2).")


def _add_or_remove(node: ParseNode, left: _Sum, right: _Sum, dot: _Dot) -> _Sum:
    adds = node.type == "+"
    if adds:
        _extended(node, left.terms, right.terms.values())
    else:
        absent = [term for key, term in right.terms.items() if left.terms.pop(key, None) is None]
        absent = [term for term in absent if len(term) > 1 or unquote(term[0]) not in dot.spared]
        if absent:
            raise _nothing_to_remove(node, absent[0])
    if right.intercept or node.args[1].type == "ZERO":
        return _Sum(left.terms, right.intercept == adds)
    return left


def _nothing_to_remove(node: ParseNode, term: Term) -> FormulaError:
    before = node.args[0].args[1] if node.args[0].type in ("+", "-") and node.args[0].args[1:] else node.args[0]
    message = f"The - removes {unquote(':'.join(term))}, which is not among the terms before it."
    if before.type != "PYTHON_EXPR" or before.token.extra == "." or len(term) > 1:
        return FormulaError(f"{message} Check its spelling, or leave it out.")
    first, last = _written(before), backticked(term[0])
    return FormulaError(
        f"{message} For a difference, write I({first} - {last}). For a range of columns, write each, with + between. "
        "A name with a hyphen goes in backticks."
    )


def _without_intercept(node: ParseNode, operand: _Sum) -> _Terms:
    if operand.intercept:
        raise PatsyError("the intercept cannot be crossed with a term", node)
    return operand.terms


def _product(node: ParseNode, left: _Terms, right: _Terms) -> _Terms:
    if node.type == "/":
        outer = tuple(dict.fromkeys(chain.from_iterable(left.values())))
        return _extended(node, left, _crossed(node, [outer], list(right.values())))
    crossed = _crossed(node, list(left.values()), list(right.values()))
    return _extended(node, {}, crossed) if node.type == ":" else _extended(node, left, chain(right.values(), crossed))


def _power(node: ParseNode, terms: _Terms) -> _Terms:
    if len(terms) < 2:
        text = _written(node)
        raise FormulaError(f"In a formula, {text} crosses terms and takes no power. For a power, write I({text}).")
    exponent = node.args[1]
    digits = exponent.token.extra if exponent.type in ("ONE", "NUMBER") else ""
    if not digits.isdecimal() or not float(digits):
        raise PatsyError("** needs a positive whole number", exponent)
    base = list(terms.values())
    known = 0
    for _ in range(1, int(min(float(digits), len(base)))):
        # Only the terms of the last round can give new ones.
        latest = list(terms.values())[known:]
        known = len(terms)
        _extended(node, terms, _crossed(node, base, latest))
    return terms


def _crossed(node: ParseNode, left: list[Term], right: list[Term]) -> Iterable[Term]:
    # Pairs repeat, so there may be more of them than of terms, but only by a limited factor.
    if len(left) * len(right) > 20 * limits.TERMS:
        raise _too_many_terms(node)
    return (tuple(dict.fromkeys(first + second)) for first in left for second in right)


def _extended(node: ParseNode, terms: _Terms, more: Iterable[Term]) -> _Terms:
    """Add to `terms` those that it lacks."""
    for term in more:
        terms.setdefault(frozenset(term), term)
        if len(terms) > limits.TERMS:
            raise _too_many_terms(node)
        if len(term) > limits.VARIABLES_IN_A_TERM:
            raise FormulaError(
                f"{_written(node)} multiplies more than {limits.VARIABLES_IN_A_TERM} variables, the limit. "
                "Compute the product as a column first."
            )
    return terms


def _too_many_terms(node: ParseNode) -> FormulaError:
    return FormulaError(
        f"{_written(node)} expands to more than {limits.TERMS:,} terms, the limit. "
        "Use fewer variables or lower-order interactions."
    )
