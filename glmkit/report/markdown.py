"""Tables in GitHub's Markdown."""

import html
import re
from collections.abc import Sequence

from glmkit.report.elements import Element, Facts, Grid, Notes, Row
from glmkit.report.flat import stacked, unpadded, unspanned
from glmkit.report.labels import pieces, stripped
from glmkit.report.text import flush_left, flush_right, printable, width

# An underscore inside a word is safe. A dash, or a number and a full stop, would start a list at the head of a line.
_MARKUP = re.compile(r"[\\`*\[\]|$~#]|(?<![^\W_])_|_(?![^\W_])")
_LIST_MARKER = re.compile(r"^(\d*)([-+.)])(?=\s|-)")
_STYLES = {"equation": "**{}**", "group": "*{}*", "level": "&emsp;{}"}


def render(elements: Sequence[Element]) -> str:
    """The elements one under another."""
    return "\n\n".join(block for element in stacked(elements) for block in _blocks(element) if block)


def _escape(text: str) -> str:
    parts = pieces(stripped(text))
    marked = "".join(_mathematics(part) if i % 2 else _literal(part) for i, part in enumerate(parts)).strip()
    return _LIST_MARKER.sub(r"\1\\\2", marked)


def _literal(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", html.escape(printable(text), quote=False))


def _mathematics(tex: str) -> str:
    """A bar would end the cell, and an angle could open a tag."""
    return "$" + tex.replace("|", r"\vert{}").replace("<", r"\lt{}").replace(">", r"\gt{}") + "$"


def _blocks(element: Grid | Facts | Notes) -> list[str]:
    if isinstance(element, Grid):
        return [_table(*unspanned(element)), _escape(element.remark)]
    sentences = [_escape(unpadded(line)) for line in element.lines if isinstance(line, str)]
    pairs = [Row(unpadded(line[0]), [line[1]]) for line in element.lines if not isinstance(line, str)]
    return [*sentences, _table(Row("", [""]), pairs) if pairs else ""]


def _table(heading: Row, body: list[Row]) -> str:
    lines = [
        [_STYLES.get(row.style, "{}").format(_escape(row.stub)), *(_escape(cell.text) for cell in row.as_cells())]
        for row in [heading, *body]
    ]
    widths = [max(3, *map(width, column)) for column in zip(*lines, strict=True)]
    lines.insert(1, [":".ljust(widths[0], "-"), *(":".rjust(size, "-") for size in widths[1:])])
    padded = ([flush_left(stub, widths[0]), *map(flush_right, cells, widths[1:])] for stub, *cells in lines)
    return "\n".join(f"| {' | '.join(line)} |" for line in padded)
