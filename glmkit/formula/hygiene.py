"""Labels that a typist meant to be the same."""

import unicodedata
from collections.abc import Iterable
from typing import Any

from glmkit.errors import DataError


def folded(label: Any) -> str:
    """A label without the differences that a typist would not notice."""
    return " ".join(unicodedata.normalize("NFC", str(label)).casefold().split())


def refuse_near_twins(labels: Iterable[Any], name: str, way_out: str = "") -> None:
    """Raise if two of these distinct labels differ only by case or spaces."""
    seen: dict[str, Any] = {}
    for label in labels:
        twin = seen.setdefault(folded(label), label)
        if twin != label:
            difference, cure = _difference(twin, label)
            raise DataError(
                f"{name} has the labels {twin!r} and {label!r}, which differ only by {difference}. "
                f"Make them agree, as with {cure}{way_out}."
            )


def _difference(one: Any, other: Any) -> tuple[str, str]:
    """What tells near twins apart, and the pandas call that removes it."""
    if not isinstance(one, str) or not isinstance(other, str):
        return "type", ".astype('str')"
    if one.lower().strip() == other.lower().strip():
        return "case or spaces", ".str.strip().str.lower()"
    if one.casefold().split() == other.casefold().split():
        return "case or spaces", ".str.casefold().str.split().str.join(' ')"
    return "how their accents are encoded", ".str.normalize('NFC')"
