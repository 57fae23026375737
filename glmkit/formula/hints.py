"""What to say of a formula that was written for R or Stata, on a keyboard with other symbols, or for a misread file."""

import re
import unicodedata
from collections.abc import Collection

from glmkit.errors import did_you_mean, listing

_HABITS = [
    (r"(?:as\.)?factor ?\((.+)\)|i\.(\w+)", "For a factor, write C({})."),
    (r"c\.(\w+)", "A column of numbers needs no prefix: write {}."),
    (r"([LD])\.(\w+)", "Write {}({})."),
    (r"L(\d+)\.(\w+)", "Write L({1}, {0})."),
    (r"ln ?\((.+)\)", "Write log({})."),
    (r"offset ?\((.+)\)", "Pass offset='{}' as an option."),
    (r"n?s ?\((.+)\)", "For a spline, write cr(x, df=4) or bs(x, df=4)."),
    (r"ifelse ?\((.+)\)", "Write np.where({})."),
    (r"relevel ?\((.+)\)", "Write C(g, Treatment('level'))."),
    (r"p(max|min) ?\((.+)\)", "Write {}({})."),
    (r"lag ?\((.+)\)", "Write L({})."),
    (r"(?:diff|d) ?\((.+)\)", "Write D({})."),
    (r"D2\.(\w+)", "Write D(D({}))."),
    (r"[Ll] ?\((\w+), ?\d+ ?: ?\d+\)|L ?\(\d+ ?/ ?\d+\) ?\.(\w+)", "Write each lag: L({0}) + L({0}, 2)."),
    (r"F\.(\w+)", "A lead is a negative lag: write L({}, -1)."),
    (r"ib(\d+)\.(\w+)", "Write C({1}, Treatment({0}))."),
    (r"cbind ?\((.+?), ?(.+)\)", "Make {0} the response, and pass trials='{0} + {1}'."),
    (r"SS[a-z]\w* ?\(.+\)", "Write the curve out with its parameters in braces. It needs no starting values."),
    (r"\S+ if (?!.* else )(.+)", "To choose rows, pass subset={!r}."),
    (r"\w+ ?, ?(?:r|robust|vce ?\(.+\)|cluster ?\(.+\))", "Options follow the formula: vce='robust', cluster='id'."),
    (r"(.+?) ?% ?in ?% ?(\w+)", "For nesting, write {1} / {0}."),
]


def habit(code: str) -> str:
    """A sentence that translates a variable which failed, or nothing if its spelling is not a known one."""
    for pattern, advice in _HABITS:
        if match := re.fullmatch(pattern, code):
            return " " + advice.format(*filter(None, match.groups()))
    return lookalike(code)


def absent(name: str, columns: Collection[str], others: Collection[str] = ()) -> str:
    """Sentences about a name that is not among the columns, nor the `others` that it might be a slip for."""
    holders = [column for column in columns if name in column and not column.isidentifier()]
    for column in holders:
        if column.strip() == name:
            return f" The column {column!r} has spaces around its name. Remove them: df.rename(columns=str.strip)."
        if separator := next((mark for mark in ";\t|" if name in map(str.strip, column.split(mark))), None):
            return f" It is part of the one column {column!r}. Read the file with sep={separator!r}."
    hint = did_you_mean(name, [*columns, *others])
    if not hint:
        hint = f" The columns are {listing(map(repr, columns))}."
        if any(column.startswith("Unnamed: ") for column in list(columns)[1:]):
            hint += " If the file has lines above its header, read it with skiprows=."
    return hint + (f" Write such a name in backticks: `{holders[0]}`." if holders else "")


def lookalike(text: str) -> str:
    """A sentence about the first symbol that only looks like an operator, or nothing."""
    for symbol in text:
        plain = "-" if symbol in "\u2013\u2014\u2212" else unicodedata.normalize("NFKC", symbol)
        if plain != symbol and plain in set("~+-*/:(),"):
            return f" It holds {symbol} (U+{ord(symbol):04X}), where an operator would be the plain {plain}."
    return ""
