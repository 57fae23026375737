"""Tables for Word and Excel, by python-docx and openpyxl. Every cell is text, as it is printed."""

import importlib
import re
from collections.abc import Sequence
from typing import IO, TYPE_CHECKING

from glmkit.errors import GlmkitError
from glmkit.report.elements import Cell, Element, Facts, Grid, Row
from glmkit.report.flat import stacked, unpadded
from glmkit.report.labels import pieces, stripped
from glmkit.report.mathematics import MATHEMATICAL
from glmkit.report.text import printable, width

if TYPE_CHECKING:
    from docx.document import Document
    from docx.table import _Cell

_CHARACTERS = {tex: character for character, tex in reversed(MATHEMATICAL.items())}
_CHARACTERS |= {r"\times": "\N{MULTIPLICATION SIGN}", r"\pm": "±", r"\leq": "≤", r"\geq": "≥", r"\Delta": "Δ"}
_CHARACTERS |= {r"\epsilon": "ε", r"\phi": "φ", r"\log": "log", r"\ln": "ln", r"\exp": "exp", r"\%": "%"}
_CHARACTERS |= {"{}^{1}": "¹", "{}^{2}": "²", "{}^{3}": "³"}
_TOKENS = re.compile(r"\\[a-zA-Z]+|\\.|[_^](?:\{[^{}\\]*\}|[^{}\\])|.")
_NOT_XML = re.compile("[\ud800-\udfff\ufffe\uffff]")


def _require(module: str, package: str, method: str) -> None:
    try:
        importlib.import_module(module)
    except ModuleNotFoundError as error:
        raise GlmkitError(f"{method} needs {package}. Install it with: pip install {package}") from error


def _plain(text: str) -> str:
    """Text that XML can hold, with its mathematics in Unicode."""
    parts = (_in_unicode(part) if i % 2 else part for i, part in enumerate(pieces(stripped(text))))
    return _NOT_XML.sub(" ", printable("".join(parts)))


def _in_unicode(tex: str) -> str:
    """Greek letters, signs and scripts as characters. Anything more stays as it was typed."""
    characters = []
    for token in _TOKENS.findall(tex):
        if token[0] in "_^":
            characters += [_CHARACTERS.get(f"{{}}{token[0]}{{{each}}}") for each in token[1:].strip("{}")]
        else:
            characters.append(_CHARACTERS.get(token) if token[0] in "\\{}" else token)
    return f"${tex}$" if None in characters else "".join(map(str, characters))


def _blocks(elements: Sequence[Element]) -> list[Grid | str]:
    """Grids and sentences. Facts become a grid of two columns."""
    blocks: list[Grid | str] = []
    for element in stacked(elements):
        if isinstance(element, Grid):
            blocks += [element, element.remark]
            continue
        blocks += [unpadded(line) for line in element.lines if isinstance(line, str)]
        if isinstance(element, Facts):
            rows = [Row(unpadded(line[0]), [line[1]]) for line in element.lines if not isinstance(line, str)]
            blocks += [Grid([0], [], [rows], framed=False)] if rows else []
    return list(filter(None, blocks))


def _lines(grid: Grid) -> list[tuple[Row, list[Cell], list[str]]]:
    """Each row, its cells from the stub to the last column, and the sides on which it has a rule."""
    lines: list[tuple[Row, list[Cell], list[str]]] = []
    for section in [grid.head, *grid.sections]:
        for number, row in enumerate(row for row in section if row.stub or row.cells):
            cells = [Cell(row.stub), *row.as_cells()]
            cells += [Cell("")] * (len(grid.widths) + 1 - sum(cell.span for cell in cells))
            has_rule = number == 0 and bool(lines or grid.framed)
            lines.append((row, [cell._replace(text=_plain(cell.text)) for cell in cells], ["top"] if has_rule else []))
    if lines and grid.framed:
        lines[-1][2].append("bottom")
    return lines


def _widths(grid: Grid) -> list[int]:
    """The characters that each column needs."""
    widths = [6] * (len(grid.widths) + 1)
    for _, cells, _ in _lines(grid):
        column = 0
        for cell in cells:
            for spanned in range(column, column + cell.span):
                widths[spanned] = max(widths[spanned], width(cell.text + cell.stars) // cell.span + 3)
            column += cell.span
    return widths


def write_docx(elements: Sequence[Element], file: str | IO[bytes], caption: str | None) -> None:
    """A Word document with a table for each grid, ruled as a journal's."""
    _require("docx", "python-docx", "to_docx()")
    import docx
    from docx.shared import Pt

    document = docx.Document()
    style = document.styles["Normal"]
    style.font.size, style.paragraph_format.space_after = Pt(9), Pt(0)
    if caption:
        document.add_paragraph(_plain(caption), "Caption")
    blocks = _blocks(elements)
    for block, following in zip(blocks, [*blocks[1:], ""], strict=True):
        if isinstance(block, str):
            document.add_paragraph(_plain(block))
        else:
            _word_table(document, block)
        if isinstance(following, Grid):
            # Word joins two tables that touch.
            document.add_paragraph()
    document.save(file)


def _word_table(document: "Document", grid: Grid) -> None:
    from docx.enum.text import WD_ALIGN_PARAGRAPH
    from docx.shared import Pt

    widths = _widths(grid)
    table = document.add_table(0, len(widths))
    points = min(5.5, 432 / sum(widths))  # for each character, within the six inches between the margins
    for column, characters in zip(table.columns, widths, strict=True):
        column.width = Pt(points * characters)
    side = WD_ALIGN_PARAGRAPH.CENTER if grid.starred else WD_ALIGN_PARAGRAPH.RIGHT
    for row, cells, rules in _lines(grid):
        places = list(table.add_row().cells)
        for number, cell in enumerate(cells):
            place = places[0].merge(places[cell.span - 1]) if cell.span > 1 else places[0]
            del places[: cell.span]
            _rule(place, rules)
            paragraph = place.paragraphs[0]
            run = paragraph.add_run(cell.text + cell.stars)
            if number:
                paragraph.alignment = side
            else:
                run.bold, run.italic = row.style == "equation", row.style == "group"
                paragraph.paragraph_format.left_indent = Pt(9 if row.style == "level" else 0)


def _rule(cell: "_Cell", sides: list[str]) -> None:
    """python-docx has no call for the borders of a cell, so they are added to its XML."""
    from docx.oxml.ns import nsdecls
    from docx.oxml.parser import parse_xml

    if sides:
        borders = "".join(f'<w:{side} w:val="single" w:sz="6" w:color="auto"/>' for side in sides)
        cell._tc.get_or_add_tcPr().append(parse_xml(f"<w:tcBorders {nsdecls('w')}>{borders}</w:tcBorders>"))


def write_excel(elements: Sequence[Element], file: str | IO[bytes], numbers: Sequence[Sequence[object]] = ()) -> None:
    """A workbook with the table on one sheet, and any rows of `numbers` in full on another."""
    _require("openpyxl", "openpyxl", "to_excel()")
    from openpyxl import Workbook
    from openpyxl.styles import Alignment, Border, Font, Side
    from openpyxl.utils import get_column_letter

    book = Workbook()
    sheet = book.worksheets[0]
    sheet.title = "Table"
    line = 1
    for block in _blocks(elements):
        if isinstance(block, str):
            sheet.cell(line, 1, _plain(block))
            line += 1
            continue
        for column, characters in enumerate(_widths(block), 1):
            dimension = sheet.column_dimensions[get_column_letter(column)]
            dimension.width = max(dimension.width, characters)
        for row, cells, rules in _lines(block):
            top, bottom = (Side("thin" if side in rules else None) for side in ("top", "bottom"))
            column = 1
            for cell in cells:
                place = sheet.cell(line, column, cell.text + cell.stars or None)
                place.border = Border(top=top, bottom=bottom)
                place.alignment = Alignment("center" if block.starred else "right")
                if cell.span > 1:
                    sheet.merge_cells(None, line, column, line, column + cell.span - 1)
                column += cell.span
            stub = sheet.cell(line, 1)
            stub.font = Font("Calibri", 11, bold=row.style == "equation", italic=row.style == "group")
            stub.alignment = Alignment("left", indent=int(row.style == "level"))
            line += 1
        line += 0 if block.framed else 1
    if numbers:
        second = book.create_sheet("Numbers")
        for values in numbers:
            second.append([_plain(value) if isinstance(value, str) else value for value in values])
    # openpyxl takes text such as =1+1 for a formula, and #N/A for an error.
    for written in (each for page in book.worksheets for cells_of_row in page.iter_rows() for each in cells_of_row):
        if isinstance(written.value, str):
            written.data_type = "s"
            written.quotePrefix = written.value.startswith(("=", "+", "@"))
    book.save(file)
