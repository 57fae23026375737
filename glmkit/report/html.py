"""Tables as HTML. Styles are inline and take their colours from the page, so they suit any notebook theme."""

import html
from collections.abc import Sequence
from itertools import accumulate

from glmkit.report.elements import Beside, Cell, Element, Facts, Grid, Notes, Row
from glmkit.report.flat import alignments, unpadded

_TABLE = "border-collapse:collapse;border:none;margin:0.6em 0;width:auto;table-layout:auto;font-size:inherit"
_CELL = "padding:0.1em 0.6em;white-space:pre;border:none;background:none"
# Without a width of their own, notes wrap to the table's and do not stretch it. Under a narrow table they overhang.
_NOTE = "width:0;min-width:max(100%,34em);box-sizing:border-box;padding-left:1.6em;text-indent:-1em"
_RULE = "1px solid currentColor"
_EMPHASIS = {"equation": "font-weight:bold", "group": "font-style:italic", "level": "padding-left:1.6em"}


def render(elements: Sequence[Element]) -> str:
    """The elements one under another. The classes keep MathJax from reading a name such as $x$ as mathematics."""
    body = "\n".join(map(_element, elements))
    style = "display:inline-block;font-variant-numeric:tabular-nums"
    return f'<div class="glmkit tex2jax_ignore mathjax_ignore" style="{style}">\n{body}\n</div>'


def _element(element: Element) -> str:
    if isinstance(element, Beside):
        style = "display:flex;justify-content:space-between;align-items:flex-start;gap:2em"
        return f'<div style="{style}"><div>{_element(element.left)}</div><div>{_element(element.right)}</div></div>'
    if isinstance(element, Notes):
        return "".join(f'<div style="{_NOTE}">{html.escape(unpadded(line))}</div>' for line in element.lines)
    if isinstance(element, Facts):
        return f'<table style="{_TABLE}">{"".join(_fact(line) for line in element.lines if line)}</table>'
    return _grid(element)


def _cell(tag: str, cell: Cell, style: str) -> str:
    span = f' colspan="{cell.span}"' if cell.span > 1 else ""
    stars = f'<span style="display:inline-block;width:0">{cell.stars}</span>' if cell.stars else ""
    return f'<{tag}{span} style="{_CELL};{style}">{html.escape(cell.text.strip())}{stars}</{tag}>'


def _line(cells: Sequence[str]) -> str:
    return f'<tr style="background:none">{"".join(cells)}</tr>'


def _fact(line: tuple[str, str] | str) -> str:
    if isinstance(line, str):
        return _line([_cell("td", Cell(unpadded(line), span=2), "text-align:left")])
    label, value = Cell(unpadded(line[0])), Cell(line[1])
    return _line([_cell("td", label, "text-align:left"), _cell("td", value, "text-align:right")])


def _grid(grid: Grid) -> str:
    padding = ";padding-right:1.8em" if grid.starred else ""
    styles = [f"text-align:{side}{padding}" for side in alignments(grid)]

    def rows(section: Sequence[Row], tag: str) -> str:
        return "".join(_row(row, tag, styles) for row in section if row.stub or row.cells)

    body = "".join(f'<tbody style="border-top:{_RULE}">{rows(section, "td")}</tbody>' for section in grid.sections)
    frame = f";border-top:{_RULE};border-bottom:{_RULE};min-width:100%" if grid.framed else ""
    remark = f'<div style="text-align:right">{html.escape(grid.remark)}</div>' if grid.remark else ""
    return f'{remark}<table style="{_TABLE}{frame}"><thead>{rows(grid.head, "th")}</thead>{body}</table>'


def _row(row: Row, tag: str, styles: Sequence[str]) -> str:
    cells = row.as_cells()
    if blank := len(styles) - sum(cell.span for cell in cells):
        cells.append(Cell("", blank))
    stub = _cell(tag, Cell(row.stub), f"text-align:left;border-right:{_RULE};{_EMPHASIS.get(row.style, '')}")
    ends = accumulate(cell.span for cell in cells)
    return _line([stub, *(_cell(tag, cell, styles[end - 1]) for cell, end in zip(cells, ends, strict=True))])
