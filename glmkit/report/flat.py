"""Tables without the layout of text. Markdown and frames also have one heading row, and nothing side by side."""

import re
from collections.abc import Iterable, Iterator, Sequence

import pandas as pd

from glmkit.report.elements import Beside, Element, Facts, Grid, Notes, Row
from glmkit.report.labels import Label, joined, stripped

GAP = "\N{EM SPACE}"
_PADDING = re.compile(r"(?<=\() +(?=\d)|(?<=, ) +| {2,}(?=:)")


def unpadded(line: str) -> str:
    """A line of facts or notes without the spaces that align it in a terminal. A wide space becomes a `GAP`."""
    return line if isinstance(line, Label) else re.sub(" {3,}", GAP, _PADDING.sub("", line.strip()))


def alignments(grid: Grid) -> list[str]:
    """Where each column is set: "right", or "left" if its cells were padded to start level."""
    rows = [_texts(row, len(grid.widths)) for row in grid.body]
    return ["left" if any(row[i].endswith(" ") for row in rows) else "right" for i in range(len(grid.widths))]


def stacked(elements: Sequence[Element]) -> list[Grid | Facts | Notes]:
    """The elements with those that stood side by side one under the other."""
    return [part for e in elements for part in ((e.left, e.right) if isinstance(e, Beside) else (e,))]


def unspanned(grid: Grid) -> tuple[Row, list[Row]]:
    """The heading and the other rows, each with one text for every column that is in use."""
    count = len(grid.widths)
    head = [_texts(row, count, share=row is grid.head[-1]) for row in grid.head]
    heading = [_joined(line[column] for line in head) for column in range(count)]
    body = [row._replace(cells=_texts(row, count)) for row in grid.body if row.stub or row.cells]
    used = [column for column in range(count) if heading[column] or any(row.cells[column] for row in body)]
    rows = [Row(_joined(row.stub for row in grid.head), heading), *body]
    first, *others = (row._replace(cells=[stripped(row.as_cells()[column].text) for column in used]) for row in rows)
    return first, others


def _joined(words: Iterable[str]) -> str:
    return joined(filter(None, words), " ")


def _texts(row: Row, count: int, share: bool = False) -> list[str]:
    """A spanning cell goes in the last of its columns, or else they `share` its words."""
    texts: list[str] = []
    for cell in row.as_cells():
        text = joined([cell.text, cell.stars])
        words = text.rsplit(" ", cell.span - 1) if share and cell.span > 1 else [text]
        texts += [""] * (cell.span - len(words)) + words
    return texts + [""] * (count - len(texts))


def frame(elements: Sequence[Element]) -> pd.DataFrame:
    """The first framed grid, or else the first grid, or else the facts."""
    parts = stacked(elements)
    grids = [part for part in parts if isinstance(part, Grid)]
    if not grids:
        lines = [line for part in parts if isinstance(part, Facts) for line in part.lines if not isinstance(line, str)]
        return pd.DataFrame({"value": [value.strip() for _, value in lines]}, [unpadded(label) for label, _ in lines])
    grid = max(grids, key=lambda grid: grid.framed)
    heading, body = unspanned(grid)
    labels = pd.Index(list(_full_labels(grid)), name=heading.stub or None)
    table = pd.DataFrame([row.cells for row in body if any(row.cells)], labels, list(heading.cells))
    notes = [grid.remark, *(line for part in parts if isinstance(part, Notes) for line in part.lines)]
    table.attrs["notes"] = [str(unpadded(note)) for note in notes if note]
    return table


def _full_labels(grid: Grid) -> Iterator[str]:
    """The stub of each row of figures, with the equation and the group that it stands under."""
    for section in grid.sections:
        equation = group = ""
        for row in section:
            equation = f"{row.stub}: " if row.style == "equation" else equation
            group = row.stub if row.style == "group" else group
            if any(cell.text for cell in row.as_cells()):
                label = f"{group}[{row.stub}]" if row.style == "level" else row.stub
                yield equation + label if label and row.style != "equation" else label
