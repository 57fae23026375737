"""The Python code of one variable as a syntax tree, refused if it is too deep or would be misread."""

import ast
from functools import lru_cache

from glmkit import limits
from glmkit.errors import FormulaError, shortened
from glmkit.formula.hints import habit
from glmkit.formula.text import unquote


@lru_cache(maxsize=1024)
def syntax_of(code: str) -> ast.expr:
    """The syntax tree of translated code."""
    shown = shortened(unquote(code))
    try:
        tree = ast.parse(code, mode="eval").body
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        advice = habit(code) or " Put a name with spaces or symbols in backticks, and an operator between terms."
        raise FormulaError(f"Cannot read {shown!r}.{advice}") from None
    level: list[ast.AST] = [tree]
    for _ in range(limits.FORMULA_DEPTH):
        for is_misread, message in _MISREADINGS.items():
            if any(map(is_misread, level)):
                raise FormulaError(message.format(shown))
        if not (level := [child for node in level for child in ast.iter_child_nodes(node)]):
            return tree
    raise FormulaError(f"{shown} nests more than {limits.FORMULA_DEPTH} deep. Compute it as a column first.")


def _lacks_brackets(node: ast.AST) -> bool:
    """Python reads R's `x > 1 & z < 2` as `x > (1 & z) < 2`."""
    if not isinstance(node, ast.Compare):
        return False
    first, *middle, last = node.left, *node.comparators
    # An operand in brackets starts after the comparison starts, and ends before it ends.
    ends = [
        end for end in (first, last) if end.col_offset == node.col_offset or end.end_col_offset == node.end_col_offset
    ]
    return any(isinstance(side, ast.BinOp) and isinstance(side.op, ast.BitAnd | ast.BitOr) for side in middle + ends)


def _joins_a_value(node: ast.AST) -> bool:
    """Python reads `x == 1 or 2` as `(x == 1) or 2`, which is always true."""
    if not isinstance(node, ast.BoolOp) or not isinstance(node.values[0], ast.Compare):
        return False
    return any(isinstance(side, ast.Constant) and not isinstance(side.value, bool) for side in node.values)


def _is_power_of_power(node: ast.AST) -> bool:
    """Python would spend hours on the digits of 9**9**9."""
    if not isinstance(node, ast.BinOp) or not isinstance(node.op, ast.Pow) or free_names(node):
        return False
    return sum(isinstance(part, ast.Pow) for part in ast.walk(node)) > 1


_MISREADINGS = {
    _lacks_brackets: "In {}, & and | act before the comparison. Bracket each test: (x > 1) & (z < 2).",
    _joins_a_value: "In {}, one side of 'and' or 'or' is a fixed value. For a choice, write x in [1, 2].",
    _is_power_of_power: "{} holds a power of a power of numbers. Write out its value.",
}


@lru_cache(maxsize=1024)
def free_names(syntax: ast.AST) -> tuple[str, ...]:
    """The names that the code takes from outside, each once."""
    nodes = list(ast.walk(syntax))
    bound = {node.arg for node in nodes if isinstance(node, ast.arg)}
    bound |= {node.id for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)}
    return tuple(dict.fromkeys(node.id for node in nodes if isinstance(node, ast.Name) and node.id not in bound))
