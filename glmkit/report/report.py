"""A finished table, with its renderings."""

from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd

from glmkit.core.keywords import checks_arguments
from glmkit.report import flat, html, latex, markdown, text
from glmkit.report.elements import Element


@dataclass(frozen=True, repr=False)
class Report:
    """Prints as text, and shows as HTML in a notebook."""

    elements: Sequence[Element]

    def __repr__(self) -> str:
        return text.render(self.elements)

    @checks_arguments
    def to_html(self) -> str:
        """The table as an HTML fragment."""
        return html.render(self.elements)

    @checks_arguments
    def to_latex(self) -> str:
        """The table as one box for a `table` environment. It needs the package booktabs."""
        return latex.render(self.elements)

    @checks_arguments
    def to_markdown(self) -> str:
        """The table in GitHub's Markdown."""
        return markdown.render(self.elements)

    @checks_arguments
    def to_frame(self) -> pd.DataFrame:
        """The main table, with its cells as printed. For the numbers in full, use the result's `tidy()`."""
        return flat.frame(self.elements)

    # The names that statsmodels gives them.
    as_text, as_html, as_latex = __repr__, to_html, to_latex

    def _repr_html_(self) -> str:
        return self.to_html()
