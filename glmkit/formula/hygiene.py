"""Labels that a typist meant to be the same."""

import re
import unicodedata
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any, NamedTuple

from glmkit.errors import DataError, listing


class _Cure(NamedTuple):
    """A difference that a typist would not notice, the pandas call that removes it, and the same for one label."""

    difference: str
    call: str
    apply: Callable[[str], str]


_INVISIBLE = re.compile("[\x00\xad\u200b\u200e\u200f\u2060\ufeff]")
_CURES = [
    _Cure("how their characters are encoded", ".str.normalize('NFKC')", partial(unicodedata.normalize, "NFKC")),
    _Cure("invisible characters", f".str.replace({_INVISIBLE.pattern!r}, '', regex=True)", partial(_INVISIBLE.sub, "")),
    _Cure("case or spaces", ".str.casefold().str.split().str.join(' ')", lambda t: " ".join(t.casefold().split())),
    _Cure("a final period", ".str.removesuffix('.')", lambda text: text.removesuffix(".") or text),
]


def folded(label: Any) -> str:
    """A label without the differences that a typist would not notice."""
    text = str(label)
    return text.lower() if text.isascii() and text.isalnum() else _cured(text)


def _cured(text: str, skipped: _Cure | None = None) -> str:
    for cure in _CURES:
        if cure is not skipped:
            text = cure.apply(text)
    return text


def refuse_near_twins(labels: Iterable[Any], name: str, remedy: str = "") -> None:
    """Raise if two of these distinct labels differ only in a way that a typist would not notice."""
    seen: dict[str, Any] = {}
    for label in labels:
        twin = seen.setdefault(folded(label), label)
        if twin != label:
            difference, cure = _difference(twin, label)
            raise DataError(
                f"{name} has the labels {twin!r} and {label!r}, which differ only by {difference}. "
                f"Make them agree, as with {cure}{remedy}."
            )


def _difference(one: Any, other: Any) -> tuple[str, str]:
    """What tells near twins apart, and the pandas call that removes it."""
    if not isinstance(one, str) or not isinstance(other, str):
        return "type", ".astype('str')"
    if one.lower().strip() == other.lower().strip():
        return "case or spaces", ".str.strip().str.lower()"
    needed = [skipped for skipped in _CURES if _cured(one, skipped) != _cured(other, skipped)] or _CURES
    return listing(cure.difference for cure in needed), "".join(cure.call for cure in needed)
