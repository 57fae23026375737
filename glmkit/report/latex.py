"""Tables in LaTeX, with the rules of booktabs and no other package."""

import re
import textwrap
from collections.abc import Sequence

from glmkit.errors import GlmkitError
from glmkit.report import text
from glmkit.report.elements import Beside, Cell, Element, Facts, Grid, Notes, Row
from glmkit.report.flat import GAP, alignments, unpadded
from glmkit.report.labels import Label, pieces, stripped
from glmkit.report.mathematics import MATHEMATICAL

_ESCAPES = str.maketrans(
    {
        **{character: "\\" + character for character in "#$%&_{}"},
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "`": r"\textasciigrave{}",
        **{character: rf"\ensuremath{{{tex}}}" for character, tex in MATHEMATICAL.items()},
        GAP: r"\quad{}",
        '"': r"\texttt{\char34}",
    }
)
# Where an empty group must stop TeX from joining two dashes, or from reading on after the \\ of the line before.
_JOINS = re.compile(r"(?<=-)(?=-)|^(?=\s*[\[*])")
_MINUS = re.compile(r"(?<![^\s(\[])-(?=\.?\d)")
_STYLES = {"equation": r"\textbf{%s}", "group": r"\textit{%s}", "level": r"\quad %s"}


def render(elements: Sequence[Element]) -> str:
    """The elements one under another. Notes wrap to about the width of what they stand under."""
    columns = max(map(text.width, text.render([e for e in elements if not isinstance(e, Notes)]).split("\n")))
    parts = [part for element in elements if (part := _element(element, max(columns, 50)))]
    return _tabular("l", [part + r" \\ \addlinespace" for part in parts[:-1]] + parts[-1:], position="")


def floating(box: str, caption: str | None, label: object) -> str:
    """A box in a `table` environment. A label takes its number from the caption, so there always is one."""
    if label is not None and not (isinstance(label, str) and re.fullmatch(r"[^\\{}%#~$^&\n]+", label)):
        raise GlmkitError(f"label= takes a key for \\ref, such as 'tab:wages', not {label!r}.")
    lines = [r"\begin{table}[htbp]", r"\centering", rf"\caption{{{_escape(caption or '')}}}"]
    lines += [rf"\label{{{label}}}"] if label else []
    return "\n".join([*lines, r"\smallskip", box, r"\end{table}"])


def _escape(words: str, space: str = " ") -> str:
    """Text that prints as it is. In any mathematics, `space` stands for a space."""
    return "".join(
        f"${part.replace(' ', space)}$" if i % 2 else _JOINS.sub("{}", text.printable(part).translate(_ESCAPES))
        for i, part in enumerate(pieces(words))
    )


def _wrapped(note: str, columns: int) -> list[str]:
    if not isinstance(note, Label):
        return [_escape(line) for line in textwrap.wrap(unpadded(note), columns)]
    # No line may end inside the mathematics.
    lines = textwrap.wrap(_escape(note, space="\0"), columns, break_long_words=False, break_on_hyphens=False)
    return [line.replace("\0", " ") for line in lines]


def _tabular(columns: str, lines: Sequence[str], position: str = "[t]", edge: str = "") -> str:
    return "\n".join([rf"\begin{{tabular}}{position}{{@{{}}{columns}@{{{edge}}}}}", *lines, r"\end{tabular}"])


def _element(element: Element, columns: int) -> str:
    if isinstance(element, Beside):
        return f"{_element(element.left, columns)}\\qquad\\hfill\n{_element(element.right, columns)}"
    if isinstance(element, Grid):
        return _grid(element)
    if isinstance(element, Facts):
        return _tabular("lr", [_fact(line) for line in element.lines if line])
    lines = [line for note in element.lines for line in _wrapped(note, columns)]
    return _tabular("l", [rf"\footnotesize {line} \\" for line in lines]) if lines else ""


def _fact(line: tuple[str, str] | str) -> str:
    if isinstance(line, str):
        return rf"\multicolumn{{2}}{{@{{}}l}}{{{_escape(unpadded(line))}}} \\"
    return _row(Row(unpadded(line[0]), [line[1]]))


def _grid(grid: Grid) -> str:
    before, after = (r"@{\qquad}", r"\quad\quad") if grid.starred else ("", "")
    lines = [_row(row, figures=False) for row in grid.head]
    for section in grid.sections:
        lines += [r"\midrule", *map(_row, section)]
    if grid.framed:
        lines = [r"\toprule", *lines, r"\bottomrule"]
    if grid.remark:
        lines.insert(0, rf"\multicolumn{{{len(grid.widths) + 1}}}{{r@{{}}}}{{\footnotesize {_escape(grid.remark)}}} \\")
    return _tabular("l" + "".join(before + side[0] for side in alignments(grid)), lines, edge=after)


def _row(row: Row, figures: bool = True) -> str:
    if not row.stub and not row.cells:
        return r"\addlinespace"
    stub = _STYLES.get(row.style, "%s") % _escape(row.stub)
    return " & ".join([stub, *(_cell(cell, figures) for cell in row.as_cells())]) + r" \\"


def _cell(cell: Cell, figures: bool) -> str:
    content = _MINUS.sub("$-$", _escape(cell.text.strip())) if figures else _escape(stripped(cell.text))
    if cell.stars:
        content += rf"\rlap{{$^{{{cell.stars}}}$}}"
    return content if cell.span == 1 else rf"\multicolumn{{{cell.span}}}{{r}}{{{content}}}"
