"""Tables as HTML. Styles are inline and take their colours from the page, so they suit any notebook theme."""

import html
from collections.abc import Sequence

from glmkit.report.elements import Beside, Element, Facts, Grid, Notes, Row

_TABLE = "border-collapse:collapse;border:none;margin:0.4em 0;width:auto;table-layout:auto;font-size:inherit"
_CELL = "padding:0.1em 0.6em;white-space:pre;border:none;background:none"
_RULE = "1px solid currentColor"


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
        # Without a width of their own, long notes wrap to the table's and do not stretch it.
        return "".join(f'<div style="width:0;min-width:100%">{html.escape(line)}</div>' for line in element.lines)
    return _facts(element) if isinstance(element, Facts) else _grid(element)


def _cell(tag: str, text: str, style: str, span: int = 1) -> str:
    spans = f' colspan="{span}"' if span > 1 else ""
    return f'<{tag}{spans} style="{_CELL};{style}">{html.escape(text)}</{tag}>'


def _line(cells: Sequence[str], style: str = "") -> str:
    return f'<tr style="background:none;{style}">{"".join(cells)}</tr>'


def _facts(facts: Facts) -> str:
    lines = [
        _line([_cell("td", line, "text-align:left", span=2)])
        if isinstance(line, str)
        else _line([_cell("td", line[0], "text-align:left"), _cell("td", line[1], "text-align:right")])
        for line in facts.lines
        if line
    ]
    return f'<table style="{_TABLE}">{"".join(lines)}</table>'


def _grid(grid: Grid) -> str:
    head = "".join(_row(row, "th", len(grid.widths)) for row in grid.head)
    sections = "".join(
        f'<tbody style="border-top:{_RULE}">{"".join(_row(row, "td", len(grid.widths)) for row in section)}</tbody>'
        for section in grid.sections
    )
    frame = f";border-top:{_RULE};border-bottom:{_RULE};min-width:100%" if grid.framed else ""
    remark = f'<div style="text-align:right">{html.escape(grid.remark)}</div>' if grid.remark else ""
    return f'{remark}<table style="{_TABLE}{frame}"><thead>{head}</thead>{sections}</table>'


def _row(row: Row, tag: str, columns: int) -> str:
    if not row.stub and not row.cells:
        return ""
    emphasis = {"equation": "font-weight:bold", "group": "font-style:italic", "level": "padding-left:1.6em"}
    cells = row.as_cells()
    rendered = [_cell(tag, row.stub, f"text-align:left;border-right:{_RULE};{emphasis.get(row.style, '')}")]
    rendered += [_cell(tag, cell.text, "text-align:right", cell.span) for cell in cells]
    if blank := columns - sum(cell.span for cell in cells):
        rendered.append(_cell(tag, "", "", blank))
    return _line(rendered)
