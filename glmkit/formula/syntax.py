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
        if any(map(_lacks_brackets, level)):
            raise FormulaError(f"In {shown}, & and | act before the comparison. Bracket each test: (x > 1) & (z < 2).")
        if any(map(_joins_a_value, level)):
            raise FormulaError(
                f"In {shown}, one side of 'and' or 'or' is a fixed value. For a choice, write x in [1, 2]."
            )
        if any(map(_is_tower, level)):
            raise FormulaError(f"{shown} holds a power of a power of numbers. Write out its value.")
        if not (level := [child for node in level for child in ast.iter_child_nodes(node)]):
            return tree
    raise FormulaError(f"{shown} nests more than {limits.FORMULA_DEPTH} deep. Compute it as a column first.")


def _lacks_brackets(node: ast.AST) -> bool:
    """Python reads R's `x > 1 & z < 2` as `x > (1 & z) < 2`."""
    if not isinstance(node, ast.Compare):
        return False
    first, *middle, last = node.left, *node.comparators
    # An operand in brackets stops short of the comparison's own ends.
    bare = [*middle, *[first] * (first.col_offset == node.col_offset)]
    bare += [last] * (last.end_col_offset == node.end_col_offset)
    return any(isinstance(side, ast.BinOp) and isinstance(side.op, ast.BitAnd | ast.BitOr) for side in bare)


def _joins_a_value(node: ast.AST) -> bool:
    """Python reads `x == 1 or 2` as `(x == 1) or 2`, which is always true."""
    auxiliary = node.values if isinstance(node, ast.BoolOp) else []
    values = [side for side in auxiliary if isinstance(side, ast.Constant) and not isinstance(side.value, bool)]
    return bool(values) and isinstance(auxiliary[0], ast.Compare)


def _is_tower(node: ast.AST) -> bool:
    """Python would spend hours on the digits of 9**9**9."""
    return _is_power(node) and not free_names(node) and sum(map(_is_power, ast.walk(node))) > 1


def _is_power(node: ast.AST) -> bool:
    return isinstance(node, ast.BinOp) and isinstance(node.op, ast.Pow)


def free_names(syntax: ast.AST) -> list[str]:
    """The names that the code takes from outside, each once."""
    nodes = list(ast.walk(syntax))
    bound = {node.arg for node in nodes if isinstance(node, ast.arg)}
    bound |= {node.id for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)}
    return list(dict.fromkeys(node.id for node in nodes if isinstance(node, ast.Name) and node.id not in bound))
