"""A finished table, with its renderings."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import IO, TypeAlias, overload

import pandas as pd

from glmkit.core.keywords import checks_arguments
from glmkit.errors import GlmkitError
from glmkit.report import flat, html, latex, markdown, office, text
from glmkit.report.abridged import abridged
from glmkit.report.elements import Element
from glmkit.report.labels import typed

Location: TypeAlias = str | os.PathLike[str]


@dataclass(frozen=True, repr=False)
class Report:
    """Prints as text, and shows as HTML in a notebook. Each export returns its text, or else writes it to a `path`."""

    elements: Sequence[Element]

    def __repr__(self) -> str:
        return text.render(abridged(self.elements))

    def _repr_html_(self) -> str:
        return html.render(abridged(self.elements))

    @overload
    def to_text(self, path: None = None) -> str: ...
    @overload
    def to_text(self, path: Location) -> None: ...
    @checks_arguments
    def to_text(self, path: Location | None = None) -> str | None:
        """The table as it prints, with no row hidden."""
        return _delivered(text.render(self.elements), path)

    @overload
    def to_html(self, path: None = None) -> str: ...
    @overload
    def to_html(self, path: Location) -> None: ...
    @checks_arguments
    def to_html(self, path: Location | None = None) -> str | None:
        """The table as an HTML fragment. A file also states its encoding, so that a browser can open it."""
        start = "" if path is None else '<!DOCTYPE html>\n<meta charset="utf-8">\n'
        return _delivered(start + html.render(self.elements), path)

    @overload
    def to_latex(self, path: None = None, *, caption: str | None = None, label: str | None = None) -> str: ...
    @overload
    def to_latex(self, path: Location, *, caption: str | None = None, label: str | None = None) -> None: ...
    @checks_arguments
    def to_latex(
        self, path: Location | None = None, *, caption: str | None = None, label: str | None = None
    ) -> str | None:
        """The table as one box or, with a `caption` or a `label`, a `table` environment. It needs booktabs."""
        box = latex.render(self.elements)
        is_float = caption is not None or label is not None
        return _delivered(latex.floating(box, _caption(caption), label) if is_float else box, path)

    @overload
    def to_markdown(self, path: None = None) -> str: ...
    @overload
    def to_markdown(self, path: Location) -> None: ...
    @checks_arguments
    def to_markdown(self, path: Location | None = None) -> str | None:
        """The table in GitHub's Markdown."""
        return _delivered(markdown.render(self.elements), path)

    @checks_arguments
    def to_docx(self, path: Location | IO[bytes], *, caption: str | None = None) -> None:
        """Write a Word document. It needs python-docx."""
        office.write_docx(self.elements, binary_file(path), _caption(caption))

    @checks_arguments
    def to_excel(self, path: Location | IO[bytes]) -> None:
        """Write an Excel workbook, with the cells as printed. It needs openpyxl."""
        office.write_excel(self.elements, binary_file(path))

    @checks_arguments
    def to_frame(self) -> pd.DataFrame:
        """The main table, with its cells as printed and its notes in `attrs`. `tidy()` has the numbers in full."""
        return flat.frame(self.elements)

    # The names that statsmodels gives them.
    as_text, as_html, as_latex = to_text, to_html, to_latex


def _caption(caption: object) -> str | None:
    if not isinstance(caption, str | None):
        raise GlmkitError(f"caption= takes text, not {caption!r}.")
    return None if caption is None else typed(caption)


def _path(path: object) -> Path:
    if not isinstance(path, str | os.PathLike):
        raise GlmkitError(f"An export takes the path of a file, such as 'results/table.tex', not {path!r}.")
    return Path(path).expanduser()


def binary_file(path: Location | IO[bytes]) -> str | IO[bytes]:
    """A path as text, or an open file as it is."""
    return path if not isinstance(path, str | os.PathLike) and hasattr(path, "seek") else str(_path(path))


def _delivered(content: str, path: Location | None) -> str | None:
    if path is None:
        return content
    _path(path).write_text(content + "\n", encoding="utf-8")
    return None
