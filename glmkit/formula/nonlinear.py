"""Nonlinear formulas, whose right side is plain arithmetic over columns and parameters."""

import ast
import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np

from glmkit.errors import FormulaError
from glmkit.formula.derivatives import is_elementwise
from glmkit.formula.expression import (
    Call,
    Column,
    Constant,
    Lag,
    Node,
    Parameter,
    StatefulCall,
    columns_of,
    contains,
    function_name,
    rewrite,
)
from glmkit.formula.operators import TESTS
from glmkit.formula.text import PARAMETER, quote, translate, unquote
from glmkit.formula.tracing import traced
from glmkit.formula.values import is_number

# A string, or a name that is neither an attribute nor a keyword argument.
_NAME = re.compile(r"""'[^']*'|"[^"]*"|(?<![\w.])[A-Za-z_]\w*\b(?!\s*=[^=])""")

# A string, a number with an exponent, or one of the four operators between two operands.
_OPERATOR = re.compile(r"""'[^']*'|"[^"]*"|\b\d[\d.]*[eE][-+]\d+|(?<=[\w)\].])\s*([-+*/])(?![*/])\s*""")
_LONGEST_SUM = 40


@dataclass(frozen=True)
class NonlinearFormula:
    """The code of each side, and the parameters in braces with their starting values (NaN if they have none).

    In the code, such a parameter is a name that keeps its braces, so that {k} is never taken for a column k.
    """

    response: str
    code: str
    braced: Mapping[str, float]


@lru_cache(maxsize=256)
def parse_nonlinear(text: str) -> NonlinearFormula:
    """Read a formula.

    >>> parse_nonlinear("y ~ {a} * x ^ {b=0.5}").braced
    {'a': nan, 'b': 0.5}
    """
    braced: dict[str, float] = {}

    def note(match: re.Match[str]) -> str:
        name, given = match.groups()
        if name is None:
            return match[0]
        earlier = braced.setdefault(name, math.nan)
        if given is not None:
            braced[name] = _number(given, match[0])
            if not math.isnan(earlier) and earlier != braced[name]:
                raise FormulaError(f"{name} starts at both {earlier:g} and {braced[name]:g}. Give it one value.")
        return f"`{{{name}}}`"

    response, tilde, code = (side.strip() for side in translate(PARAMETER.sub(note, text)).partition("~"))
    if not (response and tilde and code):
        raise FormulaError(f"{text!r} needs a response and a curve, as in 'y ~ {{a}} * exp({{b}} * x)'.")
    if any(quote(f"{{{name}}}") in response for name in braced):
        raise FormulaError(f"The response {unquote(response)} holds a parameter. Move it to the right of the ~.")
    return NonlinearFormula(_spaced(response), code, braced)


def _spaced(code: str) -> str:
    return _OPERATOR.sub(lambda match: f" {match[1]} " if match[1] else match[0], code)


def _number(text: str, written: str) -> float:
    try:
        value = float(text)
    except ValueError:
        value = math.nan
    if not math.isfinite(value):
        raise FormulaError(f"{written} needs a plain number after the =. To work one out, pass it in start=.")
    return value


def balanced(code: str) -> str:
    """The code with brackets that halve each long sum. Python nests a sum as deep as it has terms."""
    if code.count("+") + code.count("-") < _LONGEST_SUM:
        return code
    try:
        return ast.unparse(_Balancer().visit(ast.parse(code, mode="eval")))
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        # Reading the code gives the message for each of these.
        return code


class _Balancer(ast.NodeTransformer):
    def visit_BinOp(self, node: ast.BinOp) -> ast.AST:
        terms: list[ast.expr] = []
        head: ast.expr = node
        while isinstance(head, ast.BinOp) and isinstance(head.op, ast.Add | ast.Sub):
            terms.append(head.right if isinstance(head.op, ast.Add) else ast.UnaryOp(ast.USub(), head.right))
            head = head.left
        if len(terms) < _LONGEST_SUM:
            return self.generic_visit(node)
        return _halved([self.visit(term) for term in [head, *reversed(terms)]])


def _halved(terms: list[ast.expr]) -> ast.expr:
    half = len(terms) // 2
    return ast.BinOp(_halved(terms[:half]), ast.Add(), _halved(terms[half:])) if half else terms[0]


def split(tree: Node) -> tuple[Node, dict[str, Node]]:
    """The tree over inputs x0, x1, ..., with its parameters out of their braces, and the expression of each input.

    An input is a column, or what only the sample can compute: a lag, a comparison, a learnt transform. Arithmetic
    stays in the tree, where log(0) is an infinity at which the curve may still be finite, and not a missing value.
    """
    inputs: dict[Node, str] = {}

    def lift(node: Node) -> Node:
        if isinstance(node, Parameter):
            return Parameter(node.name.strip("{}"))
        if not contains(node, Parameter) and contains(node, Column) and not _is_arithmetic(node):
            return Column(inputs.setdefault(node, f"x{len(inputs)}"))
        if isinstance(node, Lag | StatefulCall):
            raise FormulaError(
                "What looks across rows, such as a lag, a mean, max() or a spline, cannot hold a parameter. Apply it "
                "to the column alone. For the greater or less of two values in each row, use np.maximum or np.minimum."
            )
        return replace(node, operands=tuple(map(lift, node.operands))) if isinstance(node, Call) else node

    curve = lift(rewrite(tree, traced))
    by_row = next((node for node in inputs if _varies(node)), None)
    return curve, {name: node if _varies(node) else _in_each_row(node, by_row) for node, name in inputs.items()}


def _is_arithmetic(node: Node) -> bool:
    if not isinstance(node, Call) or not is_elementwise(node) or node.function in TESTS:
        return False
    # A date less another date, or less the earliest, is left to pandas.
    dates = any(isinstance(operand, Constant) and not is_number(operand.value) for operand in node.operands)
    return not dates and not any(isinstance(operand, StatefulCall) for operand in node.operands)


def _varies(node: Node) -> bool:
    """Whether the expression has a value for each row, which a summary such as x.mean() has not."""
    if isinstance(node, Call):
        return not (isinstance(node, StatefulCall) and node.summary) and any(map(_varies, node.operands))
    return not isinstance(node, Constant)


def _in_each_row(summary: Node, by_row: Node | None) -> Node:
    zeros = Call(np.multiply, (Constant(0.0), by_row or Column(columns_of(summary)[0])))
    return Call(np.add, (summary, zeros))


def describe(node: Node) -> str:
    """A short name for an input, for messages."""
    if isinstance(node, Lag):
        return f"L({describe(node.operand)})" if node.steps == 1 else f"L({describe(node.operand)}, {node.steps})"
    columns = ", ".join(columns_of(node))
    return f"{function_name(node.function)}({columns})" if isinstance(node, Call) else columns


def substituted(text: str, name: str, replacement: str) -> str:
    """A formula's text with something else wherever a variable has this name.

    >>> substituted("{x} * exp(x) + `x 2`", "x", "log(t)")
    '{x} * exp(log(t)) + `x 2`'
    """
    tokens = rf"`[^`]*`|\{{[^{{}}]*\}}|{_NAME.pattern}"
    return re.sub(tokens, lambda match: replacement if match[0] == name else match[0], text)


def template(code: str, spellings: Mapping[str, str]) -> tuple[str, ...]:
    """The code as text, a parameter, more text, and so on. `spellings` gives the parameter that a name stands for."""
    code = _spaced(code)
    parts = []
    end = 0
    for match in _NAME.finditer(code):
        if name := spellings.get(unquote(match[0])):
            parts += [unquote(code[end : match.start()]), name]
            end = match.end()
    return (*parts, unquote(code[end:]))


def written_out(parts: Sequence[str], values: Mapping[str, float], digits: int) -> str:
    """A template with numbers in place of its parameters.

    >>> written_out(template("1 - b * exp(-c * x)", {"b": "b", "c": "c"}), {"b": -2.0, "c": -0.5}, digits=3)
    '1 + 2 * exp(0.5 * x)'
    """
    text = parts[0]
    for name, after in zip(parts[1::2], parts[2::2], strict=True):
        number = f"{values[name]:.{digits}g}"
        if values[name] < 0:
            text, number = _negative(text, number, after)
        text += number + after
    return text


def _negative(before: str, number: str, after: str) -> tuple[str, str]:
    """Merge a negative number's sign with one that comes before it."""
    head = before.rstrip()
    if after.lstrip().startswith(("**", "//", "%")):
        return before, f"({number})"
    if not head.endswith(("+", "-")):
        return before, number
    binary = re.search(r"[\w)\].]\s*.$", head)
    sign = "-" if head[-1] == "+" else "+" if binary else ""
    return head[:-1] + sign + before[len(head) :], number[1:]
