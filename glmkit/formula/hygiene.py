"""Labels that a typist meant to be the same."""

import re
from collections.abc import Callable, Iterable
from functools import partial
from typing import NamedTuple
from unicodedata import normalize

from glmkit.errors import DataError, listing


class _Repair(NamedTuple):
    """A difference that a typist would not notice, the pandas call that removes it, and the same for one label."""

    difference: str
    call: str
    apply: Callable[[str], str]


_HIDDEN = re.compile("[\x00\xad\u200b\u200e\u200f\u2060\ufeff]")
_REPAIRS = [
    _Repair("how their characters are encoded", ".str.normalize('NFKC')", partial(normalize, "NFKC")),
    _Repair("invisible characters", f".str.replace({_HIDDEN.pattern!r}, '', regex=True)", partial(_HIDDEN.sub, "")),
    _Repair("case or spaces", ".str.casefold().str.split().str.join(' ')", lambda t: " ".join(t.casefold().split())),
    _Repair("a final period", ".str.removesuffix('.')", lambda text: text.removesuffix(".") or text),
]


def folded(label: object) -> str:
    """A label without the differences that a typist would not notice."""
    text = str(label)
    return text.lower() if text.isascii() and text.isalnum() else _repaired(text)


def _repaired(text: str, skipped: _Repair | None = None) -> str:
    for repair in _REPAIRS:
        if repair is not skipped:
            text = repair.apply(text)
    return text


def refuse_near_twins(labels: Iterable[object], name: str, remedy: str = "") -> None:
    """Raise if two of these distinct labels differ only in a way that a typist would not notice."""
    seen: dict[str, object] = {}
    for label in labels:
        twin = seen.setdefault(folded(label), label)
        if twin != label:
            difference, repair = _difference(twin, label)
            raise DataError(
                f"{name} has the labels {twin!r} and {label!r}, which differ only by {difference}. "
                f"Make them agree, as with {repair}{remedy}."
            )


def _difference(one: object, other: object) -> tuple[str, str]:
    """How two similar labels differ, and the pandas call that removes it."""
    if not isinstance(one, str) or not isinstance(other, str):
        return "type", ".astype('str')"
    if one.lower().strip() == other.lower().strip():
        return "case or spaces", ".str.strip().str.lower()"
    needed = [skipped for skipped in _REPAIRS if _repaired(one, skipped) != _repaired(other, skipped)] or _REPAIRS
    return listing(repair.difference for repair in needed), "".join(repair.call for repair in needed)
