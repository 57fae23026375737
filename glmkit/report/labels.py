"""What a user calls the variables. A label that was typed may hold mathematics, which no name from the data does."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property

from glmkit.errors import GlmkitError
from glmkit.report.captions import Caption

# Pandoc's rule, which leaves prices alone: no space just inside either dollar, and no digit after the second.
# A dollar that ends a word, as in US$, opens only a command, a subscript or a superscript.
_MATHEMATICS = re.compile(r"(?<!\\)(?:(?<!\w)|(?=\$[\\^_]))\$(?![\s)\]/,])((?:\\.|[^$%#&\\\n])+)(?<![\s(\[/])\$(?!\d)")
# Levels, quoted text and settings are data, even if a variable has the same name.
_VALUES = r"""\[[^\]]*\]|'[^']*'|"[^"]*"|\ =\ [^,]*"""


class Label(str):
    """Text as it was typed. Its `pieces` are plain text and TeX by turns."""

    pieces: tuple[str, ...]


def pieces(text: str) -> tuple[str, ...]:
    """Plain text and TeX by turns. Any string that is not a `Label` is all plain."""
    return text.pieces if isinstance(text, Label) else (text,)


def _label(parts: list[str]) -> str:
    if len(parts) == 1:
        return parts[0]
    label = Label("$".join(parts))
    label.pieces = tuple(parts)
    return label


def typed(text: str) -> str:
    r"""A label of the user's own, in which a pair of dollars holds mathematics, and \$ is a dollar.

    >>> pieces(typed(r"Effect of $\beta_1$")), pieces(typed("From $5 to $10"))
    (('Effect of ', '\\beta_1', ''), ('From $5 to $10',))
    """
    parts = _MATHEMATICS.split(text)
    if not all(_is_balanced(tex) for tex in parts[1::2]):
        parts = [text]
    return _label([part if i % 2 else part.replace(r"\$", "$") for i, part in enumerate(parts)])


def _is_balanced(tex: str) -> bool:
    depth = 0
    for token in re.findall(r"\\.|[{}]", tex):
        depth += {"{": 1, "}": -1}.get(token, 0)
        if depth < 0:
            return False
    return depth == 0


def joined(texts: Iterable[str], separator: str = "") -> str:
    """As `str.join`, but mathematics stays mathematics."""
    parts = [""]
    for number, text in enumerate(texts):
        first, *rest = pieces(text)
        parts[-1] += (separator if number else "") + first
        parts += rest
    return _label(parts)


def stripped(text: str) -> str:
    """As `str.strip`, but a label with mathematics is left as it is."""
    return text if isinstance(text, Label) else text.strip()


def given_labels(labels: object) -> dict[str, str]:
    """The option `labels=`. An empty label, which is Stata's for a variable that has none, is left out."""
    if labels is None:
        return {}
    if not isinstance(labels, Mapping) or not all(isinstance(label, str | None) for label in labels.values()):
        raise GlmkitError(
            f"labels= takes a dict of text by name, as in labels={{'educ': 'Schooling'}}, not {labels!r}."
        )
    return {str(name): typed(label) for name, label in labels.items() if label}


@dataclass(frozen=True)
class Labeller:
    """Puts `labels` in the place of names, wherever in a term they stand."""

    labels: Mapping[str, str] = field(default_factory=dict)

    @cached_property
    def _names(self) -> re.Pattern[str]:
        names = "|".join(map(re.escape, sorted(self.labels, key=len, reverse=True)))
        return re.compile(rf"(?<![\w.])(?:c\.)?(?P<name>{names})(?![\w(])|{_VALUES}")

    def __call__(self, term: str) -> str:
        """The term with its variables labelled.

        >>> Labeller({"x": "Income", "log": "Timber"})("c.log(x)#c.x")
        'log(Income)#Income'
        """
        if not self.labels or term in self.labels:
            return self.labels.get(term, term)
        parts, end = [], 0
        for match in self._names.finditer(term):
            if match["name"]:
                parts += [re.sub(r"(?<![^#])c\.", "", term[end : match.start()]), self.labels[match["name"]]]
                end = match.end()
        return joined([*parts, term[end:].replace("#c.", "#") if parts else term])

    def caption(self, name: str, caption: Caption, term: str = "") -> Caption:
        """The caption of the coefficient `name`. It, or the `term` that it belongs to, may have a label of its own."""
        if caption.group:
            group = self.labels.get(term) or self(caption.group)
            return caption._replace(label=self.labels.get(name, caption.label), group=group)
        return caption._replace(label=self.labels.get(name) or self(caption.label))
