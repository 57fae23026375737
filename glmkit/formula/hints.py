"""What to say of a formula that was written for R or Stata, or on a keyboard with other symbols."""

import re
import unicodedata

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
    (r"(.+?) ?% ?in ?% ?(\w+)", "For nesting, write {1} / {0}."),
]


def habit(code: str) -> str:
    """A sentence that translates a variable which failed, or nothing if its spelling is not a known one."""
    for pattern, advice in _HABITS:
        if match := re.fullmatch(pattern, code):
            return " " + advice.format(*filter(None, match.groups()))
    return lookalike(code)


def lookalike(text: str) -> str:
    """A sentence about the first symbol that only looks like an operator, or nothing."""
    for symbol in text:
        plain = "-" if symbol in "\u2013\u2014\u2212" else unicodedata.normalize("NFKC", symbol)
        if plain != symbol and plain in set("~+-*/:(),"):
            return f" It holds {symbol} (U+{ord(symbol):04X}), where an operator would be the plain {plain}."
    return ""
