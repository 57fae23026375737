"""A formula's terms. patsy parses and expands them, once its tree is known to be safe and meant."""

import math
from dataclasses import dataclass
from functools import cached_property, lru_cache
from tokenize import TokenError
from typing import Any

from patsy import EvalFactor, ModelDesc, PatsyError
from patsy.infix_parser import ParseNode, Token
from patsy.parse_formula import parse_formula

from glmkit import limits
from glmkit.errors import FormulaError
from glmkit.formula.text import quote, translate, unquote

Term = tuple[str, ...]
"""The code of each variable in a product. The intercept is the empty product."""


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
def parse(text: str, others: tuple[str, ...] = ()) -> Formula:
    """Read a formula, in which `.` stands for the columns `others`.

    >>> parse("y ~ a * b - 1")
    Formula(response='y', terms=(('a',), ('b',), ('a', 'b')))
    """
    code = translate(text)
    try:
        tree = parse_formula(code)
        if tree.type != "~" or len(tree.args) != 2:
            raise FormulaError(f"{text!r} has no response. Write it as in 'y ~ x + z'.")
        response, right = tree.args
        if response.type != "PYTHON_EXPR":
            left = _source(response)
            raise FormulaError(f"The response must be one variable. For arithmetic, write I({left}).")
        right, _ = _prepare(right, others, depth=0)
        terms = _expand(right)
    except (PatsyError, SyntaxError, TokenError, AssertionError) as error:
        raise FormulaError(_unreadable(text, error)) from None
    return Formula(
        EvalFactor(response.token.extra).code,
        tuple(tuple(factor.code for factor in term.factors) for term in terms),
    )


def _expand(node: Any) -> list[Any]:
    return list(ModelDesc.from_formula(ParseNode("~", None, [node], node.origin)).rhs_termlist)


def _unreadable(text: str, error: Exception) -> str:
    message = f"Cannot read the formula {text!r}"
    if not isinstance(error, PatsyError) or error.origin is None:
        return f"{message}. Check its brackets and quotes, and put awkward names in backticks."
    code, start, end = error.origin.code, error.origin.start, error.origin.end
    marks = " " * len(unquote(code[:start])) + "^" * len(unquote(code[start:end]))
    return (
        f"{message}: {error.message}\n    {unquote(code)}\n    {marks}\n"
        "Arithmetic goes inside I(), and awkward names in backticks."
    )


def _source(node: Any) -> str:
    # patsy's origins leave out the outer brackets of their first and last operands.
    code = node.origin.relevant_code()
    depths = [0]
    for character in code:
        depths.append(depths[-1] + (character == "(") - (character == ")"))
    return unquote("(" * -min(depths) + code + ")" * (depths[-1] - min(depths)))


def _prepare(node: Any, others: tuple[str, ...], depth: int) -> tuple[Any, int]:
    """The tree with `.` expanded and long sums balanced, and a bound on the number of its terms."""
    if depth > limits.FORMULA_DEPTH:
        raise FormulaError(f"The formula nests more than {limits.FORMULA_DEPTH} deep. Simplify it.")
    if node.type == "PYTHON_EXPR" and node.token.extra == ".":
        if not others:
            raise FormulaError("The . stands for all other columns, but the data has no others.")
        tokens = [Token("PYTHON_EXPR", node.origin, quote(name)) for name in others]
        prepared, size = _sum([ParseNode(t.type, t, [], node.origin) for t in tokens]), len(others)
    elif _adds_terms(node):
        operands, sizes = zip(*(_prepare(n, others, depth + 1) for n in _summands(node)), strict=True)
        prepared, size = _sum([operands[0], _sum(list(operands[1:]))]), sum(sizes)
    elif node.args:
        operands, sizes = zip(*(_prepare(n, others, depth + 1) for n in node.args), strict=True)
        prepared = ParseNode(node.type, node.token, list(operands), node.origin)
        size = _size(prepared, sizes)
    else:
        prepared, size = node, 1
    if size > limits.TERMS:
        raise FormulaError(
            f"{_source(node)[:200]} expands to more than {limits.TERMS:,} terms, the limit. "
            "Use fewer variables or lower-order interactions."
        )
    return prepared, size


def _adds_terms(node: Any) -> bool:
    """Whether this is a sum that may be regrouped. Adding 0 or -1 is not: it removes the intercept."""
    return node.type == "+" and len(node.args) == 2 and node.args[1].type not in ("ZERO", "-")


def _summands(node: Any) -> list[Any]:
    summands = []
    while _adds_terms(node):
        node, last = node.args
        summands.append(last)
    return [node, *reversed(summands)]


def _sum(nodes: list[Any]) -> Any:
    """A balanced sum, since patsy recurses once for each + of a flat one."""
    if len(nodes) == 1:
        return nodes[0]
    half = len(nodes) // 2
    return ParseNode("+", None, [_sum(nodes[:half]), _sum(nodes[half:])], nodes[0].origin)


def _size(node: Any, sizes: tuple[int, ...]) -> int:
    if node.type == "**":
        return _size_of_power(node)
    if node.type == ":":
        return math.prod(sizes)
    if node.type == "*":
        return math.prod(sizes) + sum(sizes)
    return sizes[0] if node.type == "-" else sum(sizes)


def _size_of_power(node: Any) -> int:
    base, exponent = node.args
    count = sum(bool(term.factors) for term in _expand(base))
    if count < 2 or base.type == ":":
        written = _source(node)
        raise FormulaError(
            f"In a formula, {written} crosses terms and takes no power. For a power, write I({written})."
        )
    power = exponent.token.extra if exponent.type in ("ONE", "NUMBER") else ""
    order = min(int(power), count, limits.TERMS.bit_length()) if power.isdecimal() else 1
    return sum(math.comb(count, k) for k in range(1, order + 1))
