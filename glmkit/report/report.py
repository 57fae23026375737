"""A finished table, which shows itself wherever it lands."""

from collections.abc import Sequence
from dataclasses import dataclass

from glmkit.report import html, text
from glmkit.report.elements import Element


@dataclass(frozen=True, repr=False)
class Report:
    """Prints as text, and shows as HTML in a notebook."""

    elements: Sequence[Element]

    def __repr__(self) -> str:
        return text.render(self.elements)

    def to_html(self) -> str:
        """The table as an HTML fragment."""
        return html.render(self.elements)

    def _repr_html_(self) -> str:
        return self.to_html()
