"""The parts of a printed table. Their widths and nudges give Stata's spacing in text; other renderings ignore them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple, TypeAlias


class Cell(NamedTuple):
    """Text that spans some columns, and ends `nudge` characters past their right edge. Any `stars` follow it."""

    text: str
    span: int = 1
    nudge: int = 0
    stars: str = ""


class Row(NamedTuple):
    """A "level" is indented under its "group", and an "equation" heads its own section."""

    stub: str = ""
    cells: Sequence[Cell | str] = ()
    style: Literal["plain", "group", "level", "equation"] = "plain"

    def as_cells(self) -> list[Cell]:
        return [Cell(cell) if isinstance(cell, str) else cell for cell in self.cells]


@dataclass(frozen=True)
class Grid:
    """Columns beside a stub, with a rule under the head and between sections. Columns widen to fit.

    A `framed` grid has a rule above and below as well, and its `remark` stands over its right end.
    """

    widths: Sequence[int]
    head: Sequence[Row]
    sections: Sequence[Sequence[Row]]
    framed: bool = True
    remark: str = ""

    @property
    def body(self) -> list[Row]:
        return [row for section in self.sections for row in section]

    @property
    def starred(self) -> bool:
        """Whether the columns need space for stars."""
        return any(cell.stars for row in self.body for cell in row.as_cells())


@dataclass(frozen=True)
class Facts:
    """Lines of `label = value`. A plain string is a line of text among them."""

    lines: Sequence[tuple[str, str] | str]
    label_width: int = 0
    value_width: int = 0


@dataclass(frozen=True)
class Beside:
    """Facts at the right margin, level with what is on the left."""

    left: Grid | Facts
    right: Facts


@dataclass(frozen=True)
class Notes:
    """Sentences directly under what comes before."""

    lines: Sequence[str]


Element: TypeAlias = Grid | Facts | Beside | Notes
