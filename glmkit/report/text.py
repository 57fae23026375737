"""Tables as plain text, spaced as Stata spaces them."""

import unicodedata
from collections.abc import Sequence
from itertools import accumulate, zip_longest

from glmkit.report.elements import Beside, Element, Facts, Grid, Notes, Row

_PAGE, _STUB = 78, 12


def render(elements: Sequence[Element]) -> str:
    """The elements one under another, with a blank line before all but notes."""
    lines: list[str] = []
    for element in elements:
        if lines and not isinstance(element, Notes):
            lines.append("")
        lines += _lines(element)
    return "\n".join(line.rstrip() for line in lines)


def width(text: str) -> int:
    """The columns that text takes in a terminal: two for a Chinese character, and none for an accent."""
    if text.isascii():
        return len(text)
    from wcwidth import wcswidth  # slow to import

    return int(wcswidth(printable(text)))


def printable(text: str) -> str:
    """Text on one line, with no character that a terminal would obey."""
    return "".join(" " if unicodedata.category(c) in ("Cc", "Zl", "Zp") else c for c in text)


def flush_right(text: str, columns: int) -> str:
    """Text padded to end at the last of some columns."""
    return " " * (columns - width(text)) + text


def flush_left(text: str, columns: int) -> str:
    """Text padded to start at the first of some columns."""
    return text + " " * (columns - width(text))


def _lines(element: Element) -> list[str]:
    if isinstance(element, Grid):
        return _grid(element)
    if isinstance(element, Beside):
        return _beside(_lines(element.left), _lines(element.right))
    return [printable(line) for line in (_facts(element) if isinstance(element, Facts) else element.lines)]


def _facts(facts: Facts) -> list[str]:
    pairs = [line for line in facts.lines if not isinstance(line, str)]
    labels = max([facts.label_width, *(width(label) + 1 for label, _ in pairs)])
    values = max([facts.value_width, *(width(value) + 1 for _, value in pairs)])
    return [
        line if isinstance(line, str) else f"{flush_left(line[0], labels)}={flush_right(line[1], values)}"
        for line in facts.lines
    ]


def _beside(left: list[str], right: list[str]) -> list[str]:
    level = [line for line, other in zip(left, right, strict=False) if other]
    start = max([_PAGE - max(map(width, right), default=0), *(width(line) + 2 for line in level)])
    return [flush_left(ours, start) + theirs for ours, theirs in zip_longest(left, right, fillvalue="")]


def _grid(grid: Grid) -> list[str]:
    rows = [*grid.head, *grid.body]
    stub = max([_STUB, *(width(printable(row.stub)) + (row.style == "level") for row in rows)])
    edges = list(accumulate(_fitted(grid.widths, rows)))
    full = stub + 2 + edges[-1]
    lines = [_row(row, stub, edges) for row in grid.head]
    for section in grid.sections:
        lines += ["-" * (stub + 1) + "+" + "-" * edges[-1], *(_row(row, stub, edges) for row in section)]
    if grid.framed:
        lines = ["-" * full, *lines, "-" * full]
    return [flush_right(printable(grid.remark), full), *lines] if grid.remark else lines


def _fitted(widths: Sequence[int], rows: list[Row]) -> list[int]:
    """The widths, grown until each cell has a space before it."""
    fitted = list(widths)
    for row in rows:
        column = 0
        for cell in row.as_cells():
            space = sum(fitted[column : column + cell.span]) + max(cell.nudge, 0)
            column += cell.span
            fitted[column - 1] += max(width(printable(cell.text)) + 1 - space, 0)
    return fitted


def _row(row: Row, stub: int, edges: list[int]) -> str:
    label = printable(f"{row.stub} " if row.style == "level" else row.stub)
    line, column = "", 0
    for cell in row.as_cells():
        column += cell.span
        if cell.text:
            line += (
                " " + flush_right(printable(cell.text), edges[column - 1] + cell.nudge - width(line) - 1) + cell.stars
            )
    return f"{(flush_left if row.style == 'equation' else flush_right)(label, stub)} |{line}"
