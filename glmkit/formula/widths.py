"""The widths of polynomials and splines, known from their arguments before any of their columns is made."""

import inspect
import math
from collections.abc import Iterable, Mapping

import numpy as np

from glmkit import limits
from glmkit.errors import FormulaError, shortened
from glmkit.formula.expression import Constant, Node, StatefulCall, children, contains
from glmkit.formula.transforms import LEARNERS, poly, te


def refuse_wide_bases(terms: Iterable[tuple[str, ...]], expressions: Mapping[str, Node]) -> None:
    """Raise if the bases in these terms alone make the design exceed its limit."""
    bases = {name: _least_width(node) for name, node in expressions.items() if contains(node, StatefulCall)}
    if not bases:
        return
    widths = {":".join(term): math.prod(bases.get(name, 1) for name in term) for term in terms}
    if (total := sum(width for width in widths.values() if width > 1)) > limits.COLUMNS:
        raise FormulaError(
            f"The design would have {total:,} columns or more, and the limit is {limits.COLUMNS:,}. "
            f"Its widest term is {shortened(max(widths, key=widths.__getitem__))}: lower its df or degree."
        )


def _least_width(node: Node) -> int:
    if not isinstance(node, StatefulCall) or node.function not in LEARNERS.values():
        return max(map(_least_width, children(node)), default=1)
    if node.function is te:
        return math.prod(map(_least_width, node.operands))
    values = [operand.value if isinstance(operand, Constant) else None for operand in node.operands]
    split = len(values) - len(node.keywords)
    arguments = dict(zip(inspect.signature(node.function).parameters, values[:split], strict=False))
    arguments.update(zip(node.keywords, values[split:], strict=True))
    stated = arguments.get("degree" if node.function is poly else "df")
    if isinstance(stated, int | np.integer):
        # One that is past its own limit is refused by its own message.
        return int(stated) if 0 < stated <= limits.BASIS_COLUMNS else 1
    knots = arguments.get("knots")
    return _least_width(node.operands[0]) if knots is None else int(np.size(knots)) + 1
