"""Numbers and dates that are stored as text, and the pandas call that converts each spelling of them."""

import re
from collections.abc import Hashable, Sequence
from itertools import filterfalse
from numbers import Real

from glmkit import limits
from glmkit.errors import DataError, listing

_PLACEHOLDERS = {"", ".", "..", "-", "--", "?", "na", "n/a", "nan", "null", "none", "missing", "unknown"}
_FULL_WIDTH = {0xFEE0 + code: code for code in range(33, 127)}

_CURRENCY = r"(?:(?:US|AU|CA|HK|NZ|[ACR])?\$|[€£¥₹₩₽₺₪₫฿¢\uffe5元]|USD|EUR|GBP|CHF|JPY|CNY|INR)"
_DIGITS = r"(?:\d[\d,.'\u2019\s]*|[.,]\d+)(?:[eE][-+]?\d+)?"
_NUMBER = re.compile(rf"[-+\u2212(]?{_CURRENCY}?\s*[-+\u2212(]?{_DIGITS}\s*(?:%|{_CURRENCY})?[)-]?")
_SYMBOL = re.compile(rf"{_CURRENCY}|[%'\u2019\s]")
_GROUPED_BY_COMMAS = re.compile(r"\D*[1-9]\d{0,2}(?:,\d\d)*(?:,\d{3})+(?:\.\d*)?\D*")

_MONTH = (
    "(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sep(?:t|tember)?|oct(?:ober)?"
    "|(?:nov|dec)(?:ember)?)"
)
_YEAR, _MONTH_NUMBER, _TIME = r"[12]\d{3}", "(?:0?[1-9]|1[0-2])", "(?:,?[ T].*)?"
_YEAR_LAST = rf"(\d\d?)[-/.](\d\d?)[-/.]\d{{2,4}}{_TIME}"
# pandas has no format for a quarter, so each becomes its first month.
_QUARTERS = ".replace(['Q1', 'Q2', 'Q3', 'Q4'], ['-01', '-04', '-07', '-10'], regex=True), format='%Y-%m'"
# Each spelling, with the arguments of pd.to_datetime that read it. The column replaces {}.
_DATE_ARGUMENTS = {
    rf"\d{{4}}[-/.]\d\d?[-/.]\d\d?{_TIME}": "{}, format='mixed'",
    _YEAR_LAST: "{}, format='mixed'",
    rf"\d\d?[- ]?{_MONTH}[- ]?\d{{2,4}}{_TIME}": "{}, format='mixed', dayfirst=True",
    rf"(?:[a-z]+day, )?{_MONTH}\.? \d\d?,? \d{{4}}{_TIME}": "{}, format='mixed'",
    r"\d{4}年\d\d?月\d\d?日": "{}, format='%Y年%m月%d日'",
    r"\d{4}年\d\d?月": "{}, format='%Y年%m月'",
    rf"{_YEAR}[-/]{_MONTH_NUMBER}|{_MONTH_NUMBER}[-/]{_YEAR}": "{}, format='mixed'",
    rf"{_MONTH}[- ]{_YEAR}|{_YEAR}[- ]{_MONTH}": "{}, format='mixed'",
    rf"{_MONTH}-\d\d": "{}, format='%b-%y'",
    rf"{_YEAR}[- ]?m{_MONTH_NUMBER}": r"{}.str.replace(r'\D+', '-', regex=True), format='%Y-%m'",
    rf"{_YEAR}[- :]?q[1-4]": r"{}.str.replace(r'\D+', 'Q', regex=True)" + _QUARTERS,
    rf"q[1-4][- /]?{_YEAR}": r"{}.str.replace(r'\D(\d)\D?(\d+)', r'\2Q\1', regex=True)" + _QUARTERS,
    rf"{_YEAR}-w\d\d": "{} + '-1', format='%G-W%V-%u'",
}
_DATE = re.compile("|".join(_DATE_ARGUMENTS), re.IGNORECASE)
_SPAN_OF_YEARS = re.compile(r"\d\d(\d\d)[-/](\d\d)")
_UTC_OFFSET = re.compile(r":\d\d(?:\.\d+)? ?(Z|[-+]\d\d:?\d\d)$")


def refuse_disguised(
    labels: Sequence[object], name: str, key: Hashable = None, unused: Sequence[object] = (), remedy: str = ""
) -> None:
    """Raise if these distinct labels are mostly numbers or dates stored as text.

    `key` is their column's, if known. The advice must also convert the labels of its `unused` rows.
    """
    # More labels than this are refused whatever they hold, so the rest could only change the wording.
    texts = _texts(labels[: limits.LEVELS])
    for pattern, kind, conversion in [(_DATE, "dates", _to_dates), (_NUMBER, "numbers", _to_numbers)]:
        count = sum(1 for text in texts if pattern.fullmatch(text))
        # No placeholder matches a pattern, so this compares the matches with the other labels.
        if not count or 2 * count <= sum(text.casefold() not in _PLACEHOLDERS for text in texts):
            continue
        if _are_spans_of_years(texts):
            continue
        examined = [*labels[: limits.LEVELS], *unused[: limits.LEVELS]]
        matches = list(filter(pattern.fullmatch, _texts(examined)))
        others = list(filterfalse(pattern.fullmatch, _texts(examined)))
        column = "values" if key is None else f"df[{key!r}]"
        call, remark = conversion(matches, column + _tidying(examined))
        if others or len(labels) + len(unused) > len(examined):
            call = f"{call[:-1]}, errors='coerce')"
            remark += " That makes any other text missing."
        if key is None:
            remark += " Here, values stands for a Series of it."
        also = f", and also {listing(map(repr, others), most=3)}" if others else ""
        raise DataError(
            f"{name} holds {kind} stored as text, such as {max(matches, key=len)!r}{also}. "
            f"Convert it with {column} = {call}{remedy}.{remark}"
        )


def _texts(labels: Sequence[object]) -> list[str]:
    texts = (str(label).strip() for label in labels)
    return [text if text.isascii() else text.translate(_FULL_WIDTH) for text in texts if text]


def _tidying(labels: Sequence[object]) -> str:
    """The pandas calls that do to a column what `_texts` does to its labels."""
    calls = "" if all(isinstance(label, str) for label in labels) else ".astype('str')"
    texts = list(map(str, labels))
    if any(text != text.strip() for text in texts):
        calls += ".str.strip()"
    if any(text != text.translate(_FULL_WIDTH) for text in texts):
        calls += ".str.translate({0xFEE0 + code: code for code in range(33, 127)})"
    return calls


def refuse_value_labels(categories: Sequence[object], name: str, remedy: str = "") -> None:
    """Raise if the categories are mostly numbers, as `read_stata` leaves a number with labels on some of its values."""
    texts = [category for category in categories if isinstance(category, str)]
    if texts and sum(isinstance(category, Real) for category in categories) >= len(texts):
        raise DataError(
            f"{name} holds numbers, some of which are replaced by value labels: {listing(map(repr, texts), most=3)}. "
            f"For the numbers, read the file with pd.read_stata(file, convert_categoricals=False){remedy}."
        )


def _are_spans_of_years(texts: list[str]) -> bool:
    """Whether labels such as 2001-02 are seasons or ranges of years, and not months."""
    spans = [(int(match[1]), int(match[2])) for match in map(_SPAN_OF_YEARS.fullmatch, texts) if match]
    lengths = {(last - first) % 100 for first, last in spans}
    return len(spans) > 1 and len(lengths) == 1 and 0 not in lengths


def _to_dates(texts: list[str], source: str) -> tuple[str, str]:
    """The call that converts these dates, and a sentence on whatever it had to assume."""
    spelling = next(spelling for spelling in _DATE_ARGUMENTS if re.fullmatch(spelling, texts[0], re.IGNORECASE))
    arguments = _DATE_ARGUMENTS[spelling].format(source)
    remark = ""
    if fields := [(int(match[1]), int(match[2])) for match in map(re.compile(_YEAR_LAST).fullmatch, texts) if match]:
        firsts, seconds = zip(*fields, strict=True)
        if "dayfirst" not in arguments:
            arguments += f", dayfirst={max(seconds) <= 12}"
        if max(firsts + seconds) <= 12:
            remark = " If the month comes before the day, write dayfirst=False."
    if len({match[1] for match in map(_UTC_OFFSET.search, texts) if match}) > 1:
        arguments += ", utc=True"
    return f"pd.to_datetime({arguments})", remark


def _to_numbers(texts: list[str], source: str) -> tuple[str, str]:
    """The call that converts these numbers, and a sentence on whatever it had to assume."""
    characters = set("".join(texts))
    remark = ""
    for symbol in sorted({symbol for text in texts for symbol in _SYMBOL.findall(text)}, key=lambda s: (-len(s), s)):
        source += f".str.replace({symbol!r}, '')"
    if "\u2212" in characters:
        source += ".str.replace('\u2212', '-')"
    if "(" in characters or any(text.endswith("-") for text in texts):
        source += r".str.replace(r'^\(?([\d.,]+)[)-]$', r'-\1', regex=True)"
    with_commas = [text for text in texts if "," in text]
    if with_commas and all(map(_GROUPED_BY_COMMAS.fullmatch, with_commas)):
        source += ".str.replace(',', '')"
        if not any("." in text or text.count(",") > 1 for text in texts):
            remark = " If the comma is a decimal mark, read the file with decimal=',' instead."
    elif with_commas or any(text.count(".") > 1 for text in texts):
        source += ".str.replace('.', '')" if "." in characters else ""
        source += ".str.replace(',', '.')"
        remark = " That takes the comma for the decimal mark, as decimal=',' does in pd.read_csv."
    return f"pd.to_numeric({source})", remark
