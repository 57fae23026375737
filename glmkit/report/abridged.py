"""Tables cut to a size that can be read on a screen. Exports are never cut."""

from collections.abc import Sequence
from dataclasses import replace

from glmkit.errors import counted
from glmkit.report.elements import Element, Facts, Grid, Notes, Row

_MOST_ROWS, _FIRST_ROWS, _LAST_ROWS = 200, 40, 20
_MOST_COLUMNS, _FIRST_COLUMNS = 40, 12


def abridged(elements: Sequence[Element]) -> list[Element]:
    """The elements without the middle of any that is long, and with a note that counts what is hidden."""
    shown: list[Element] = []
    rows = columns = 0
    for element in elements:
        if isinstance(element, Grid):
            narrow = _narrowed(element)
            columns += len(element.widths) - len(narrow.widths)
            element, hidden = _shortened(narrow)
            rows += hidden
        elif isinstance(element, Facts | Notes) and len(element.lines) > _MOST_ROWS:
            hidden = len(element.lines) - _FIRST_ROWS - _LAST_ROWS
            lines = [*element.lines[:_FIRST_ROWS], "...", *element.lines[-_LAST_ROWS:]]
            element = replace(element, lines=lines)  # type: ignore[arg-type]
            rows += hidden
        shown.append(element)
    if parts := [counted(count, noun) for count, noun in [(rows, "row"), (columns, "column")] if count]:
        shown.append(Notes([f"{' and '.join(parts)} are hidden. to_text() and the other exports give them all."]))
    return shown


def _narrowed(grid: Grid) -> Grid:
    if len(grid.widths) <= _MOST_COLUMNS or any(cell.span > 1 for row in grid.head for cell in row.as_cells()):
        return grid
    head, *sections = (
        [row._replace(cells=row.cells[:_FIRST_COLUMNS]) for row in rows] for rows in [grid.head, *grid.sections]
    )
    return replace(grid, widths=grid.widths[:_FIRST_COLUMNS], head=head, sections=sections)


def _shortened(grid: Grid) -> tuple[Grid, int]:
    """Only rows with a name and figures count, so that an estimate keeps the standard error under it."""
    body = grid.body
    named = [i for i, row in enumerate(body) if row.stub and row.cells]
    if len(named) <= _MOST_ROWS:
        return grid, 0
    start, stop = named[_FIRST_ROWS], named[-_LAST_ROWS]
    sections = []
    position = 0
    for section in grid.sections:
        rows = []
        headings: list[Row] = []
        for i, row in enumerate(section, position):
            if i == start:
                rows.append(Row("..."))
            if i == stop:
                rows += [heading for heading in headings if heading.style == "equation" or row.style == "level"]
            if not start <= i < stop:
                rows.append(row)
            elif row.style in ("equation", "group"):
                headings = [*(heading for heading in headings if heading.style != row.style), row]
        position += len(section)
        sections.append(rows)
    return replace(grid, sections=list(filter(None, sections))), len(named) - _FIRST_ROWS - _LAST_ROWS
