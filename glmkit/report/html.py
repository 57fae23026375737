"""Tables as HTML. Styles are inline and take their colours from the page, so they suit any notebook theme."""

import html
from collections.abc import Sequence
from itertools import accumulate

from glmkit.report import text
from glmkit.report.elements import Beside, Cell, Element, Facts, Grid, Notes, Row
from glmkit.report.flat import alignments, unpadded
from glmkit.report.labels import pieces, stripped

_TABLE = "border-collapse:collapse;border:none;margin:0.6em 0;width:auto;table-layout:auto;font-size:inherit"
_CELL = "padding:0.1em 0.6em;white-space:pre;border:none;background:none"
# In an untrusted notebook, JupyterLab drops a style that holds currentColor or max(). A border that names no colour
# has that of the text.
_NOTE = "padding-left:1.6em;text-indent:-1em"
_RULE = "1px solid"
_LEAST_NOTE_EMS, _EMS_A_CHARACTER = 34, 0.5
_EMPHASIS = {"equation": "font-weight:bold", "group": "font-style:italic", "level": "padding-left:1.6em"}


def render(elements: Sequence[Element]) -> str:
    """The elements one under another. The classes keep MathJax from reading a name such as $x$ as mathematics."""
    lines = text.render([element for element in elements if not isinstance(element, Notes)]).split("\n")
    ems = max(_LEAST_NOTE_EMS, round(_EMS_A_CHARACTER * max(map(text.width, lines))))
    body = "\n".join(_notes(each, ems) if isinstance(each, Notes) else _element(each) for each in elements)
    style = "display:inline-block;font-variant-numeric:tabular-nums"
    return f'<div class="glmkit tex2jax_ignore mathjax_ignore" style="{style}">\n{body}\n</div>'


def _escape(words: str) -> str:
    return "".join(
        f'<span class="tex2jax_process mathjax_process">\\({html.escape(part)}\\)</span>'
        if i % 2
        else html.escape(part)
        for i, part in enumerate(pieces(stripped(words)))
    )


def _notes(notes: Notes, ems: int) -> str:
    """They wrap at about the width of the table, so as not to stretch it."""
    return "".join(f'<div style="{_NOTE};max-width:{ems}em">{_escape(unpadded(line))}</div>' for line in notes.lines)


def _element(element: Grid | Facts | Beside) -> str:
    if isinstance(element, Beside):
        style = "display:flex;justify-content:space-between;align-items:flex-start"
        left, right = _element(element.left), _element(element.right)
        return f'<div style="{style}"><div style="margin-right:2em">{left}</div><div>{right}</div></div>'
    if isinstance(element, Facts):
        return f'<table style="{_TABLE}">{"".join(_fact(line) for line in element.lines if line)}</table>'
    return _grid(element)


def _cell(tag: str, cell: Cell, style: str) -> str:
    span = f' colspan="{cell.span}"' if cell.span > 1 else ""
    stars = f'<span style="display:inline-block;width:0">{cell.stars}</span>' if cell.stars else ""
    return f'<{tag}{span} style="{_CELL};{style}">{_escape(cell.text)}{stars}</{tag}>'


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
    frame = f";border-top:{_RULE};border-bottom:{_RULE};width:100%" if grid.framed else ""
    remark = f'<div style="text-align:right">{html.escape(grid.remark)}</div>' if grid.remark else ""
    return f'{remark}<table style="{_TABLE}{frame}"><thead>{rows(grid.head, "th")}</thead>{body}</table>'


def _row(row: Row, tag: str, styles: Sequence[str]) -> str:
    cells = row.as_cells()
    if blank := len(styles) - sum(cell.span for cell in cells):
        cells.append(Cell("", blank))
    stub = _cell(tag, Cell(row.stub), f"text-align:left;border-right:{_RULE};{_EMPHASIS.get(row.style, '')}")
    ends = accumulate(cell.span for cell in cells)
    return _line([stub, *(_cell(tag, cell, styles[end - 1]) for cell, end in zip(cells, ends, strict=True))])
