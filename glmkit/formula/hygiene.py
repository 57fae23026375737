"""Signs that text is not the set of labels that it would be taken for."""

import re
import unicodedata
from collections.abc import Iterable
from typing import Any

from glmkit.errors import DataError, listing

_NUMBER = r"[-+\u2212(]?[$€£¥]?\s*[-+]?(?:\d[\d,.'\s]*|[.,]\d+)(?:e[-+]?\d+)?\s*[%$€£¥)-]?"
_MONTH = "(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_DATE = (
    r"(?:\d{4}[-/.年]\d\d?[-/.月]\d\d?日?|\d\d?[-/.]\d\d?[-/.]\d{2,4}"
    rf"|\d\d?[- ]?{_MONTH}[- ]?\d{{2,4}}|{_MONTH}\.? \d\d?, \d{{4}})(?:[ T].*)?"
)
_DISGUISES = [
    (re.compile(_DATE, re.IGNORECASE), "dates", "pd.to_datetime"),
    (re.compile(_NUMBER, re.IGNORECASE), "numbers", "pd.to_numeric"),
]
_DAY_OR_MONTH_FIRST = re.compile(r"\d\d?[-/.]\d")
_PLACEHOLDERS = {"", ".", "..", "-", "--", "?", "na", "n/a", "nan", "null", "none", "missing", "unknown"}


def folded(label: Any) -> str:
    """A label without the differences that a typist would not notice."""
    return " ".join(unicodedata.normalize("NFC", str(label)).casefold().split())


def refuse_disguised(labels: list[Any], name: str, way_out: str = "") -> None:
    """Raise if these distinct labels are mostly numbers or dates stored as text."""
    texts = [str(label).strip() for label in labels]
    for pattern, kind, convert in _DISGUISES:
        found = [text for text in texts if pattern.fullmatch(text)]
        if not found:
            continue
        others = [text for text in texts if text and not pattern.fullmatch(text)]
        if len(found) > sum(text.casefold() not in _PLACEHOLDERS for text in others):
            example = max(found, key=len)
            also = f", and also {listing(map(repr, others), most=3)}" if others else ""
            if kind == "dates" and any(map(_DAY_OR_MONTH_FIRST.match, found)):
                # pandas would read the first of April, 01/04/1959, as the fourth of January.
                convert += " and format= or dayfirst=, to say whether the day or the month comes first"
            if others:
                convert += " (errors='coerce' makes the rest missing)"
            if kind == "numbers" and "," in example:
                convert += ", or read the file with decimal= or thousands="
            raise DataError(
                f"{name} holds {kind} stored as text, such as {example!r}{also}. Convert it with {convert}{way_out}."
            )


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
