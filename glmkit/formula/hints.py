"""What to say of a formula that was written for R or Stata, on a keyboard with other symbols, or for a misread file."""

import ast
import re
import unicodedata
from collections.abc import Callable, Collection

from glmkit.errors import FormulaError, did_you_mean, listing, shortened
from glmkit.formula.text import QUOTED, backticked, quote, translate, unquote

_HABITS = [
    (rf"(?:{quote('as')}\.)?factor ?\((.+)\)|i\.(\w+)", "For a factor, write C({})."),
    (rf"{quote('as')}\.(?:numeric|integer) ?\((.+)\)", "Write {}.astype(float)."),
    (r"c\.(\w+)", "A column of numbers needs no prefix: write {}."),
    (r"[Ll]1?\.(\w+)|lag ?\((.+)\)", "Write L({})."),
    (r"[DdSs]1?\.(\w+)|(?:diff|d) ?\((.+)\)", "Write D({})."),
    (r"[Ll](\d+)\.(\w+)", "Write L({1}, {0})."),
    (r"[Ss](\d+)\.(\w+)", "Write D({1}, {0})."),
    (r"[Dd]2\.(\w+)", "Write D(D({}))."),
    (r"[Ll] ?\((\w+), ?\d+ ?: ?\d+\)|[Ll] ?\(\d+ ?/ ?\d+\) ?\.(\w+)", "Write each lag, as in L({0}) + L({0}, 2)."),
    (r"[Ff]1?\.(\w+)|lead ?\((\w+)\)", "A lead is a negative lag: write L({}, -1)."),
    (r"[Ff](\d+)\.(\w+)", "A lead is a negative lag: write L({1}, -{0})."),
    (r"i?b(\d+)\.(\w+)", "Write C({1}, Treatment({0}))."),
    (r"relevel ?\((?:factor\()?(\w+)\)?, ?(?:ref ?= ?)?(.+)\)", "Write C({}, Treatment({}))."),
    (r"(offset|cluster) ?\((.+)\)", "Pass {}={!r} as an option."),
    (r"strata ?\((\w+)\)", "Leave it out of the formula, and pass group={!r} to clogit."),
    (r"(?:s|rcs) ?\((\w+).*\)", "For a spline, write ns({0}, df=4) or bs({0}, df=4)."),
    (r"cut ?\((\w+).*\)", "Import pandas as pd, and write pd.cut({}, edges) with a list of edges."),
    (
        r"cbind ?\((\w+), ?(\d+) ?- ?\1\)",
        "Make {0} the response of a binomial glm on df.assign(n={1}), with trials='n'.",
    ),
    (r"cbind ?\((\w+), ?(\w+) ?- ?\1\)", "Make {0} the response, and pass family='binomial', trials={1!r}."),
    (r"cbind ?\((.+?), ?(.+)\)", "Make {0} the response, and pass family='binomial', trials='{0} + {1}'."),
    (r"SS[a-z]\w* ?\(.+\)", "Name it with curve=, or write it out with its parameters in braces. It needs no start."),
    (r"\S+ if (?!.* else )(.+)", "To choose rows, pass subset={!r}."),
    (r"\w+ ?, ?(?:r|robust|vce ?\(.+\)|cluster ?\(.+\))", "Options follow the formula: vce='robust', cluster='id'."),
    (r"(.+?) ?% ?in ?% ?(\w+)", "For nesting, write {1} / {0}."),
]

_NAME = r"(`[^`]*`|\w+)"
_OPERATORS = [
    (rf"!\s*(?:is\.na|missing|mi)\({_NAME}\)", r"\1.notna()"),
    (rf"\b(?:is\.na|missing|mi)\({_NAME}\)", r"\1.isna()"),
    (rf"{_NAME}\s*(?:<|[!~]=)\s*\.(?!\d)", r"\1.notna()"),
    (rf"{_NAME}\s*[>=]=\s*\.(?!\d)", r"\1.isna()"),
    (rf"\binlist\({_NAME},\s*([^()]*)\)", r"\1.isin([\2])"),
    (rf"{_NAME}\s*%in%\s*c\(([^()]*)\)", r"\1.isin([\2])"),
    (rf"\binrange\({_NAME},\s*", r"\1.between("),
    (r"(?<![\w.])c\(([^()]*)\)", r"[\1]"),
    (rf"!\s*{_NAME}(?![\w.(])", r"(\1 == 0)"),
    (r"!(?!=)", "~"),
    (r"~=", "!="),
    (r"\s*&&\s*", " and "),
    (r"\s*\|\|\s*", " or "),
    (r"%/%", "//"),
    (r"%%", "%"),
]


def habit(code: str) -> str:
    """A sentence that translates the code of a variable which failed, or nothing if its spelling is not a known one."""
    for pattern, advice in _HABITS:
        if match := re.fullmatch(pattern, code):
            return " " + advice.format(*map(backticked, filter(None, match.groups())))
    return lookalike(unquote(code))


def in_python(text: str) -> str:
    """The text with the operators and tests of R and Stata spelt as in Python.

    >>> in_python("!is.na(x) && g %in% c('a!', 'b')")
    "x.notna() and g.isin(['a!', 'b'])"
    """
    # Labels and names are taken out first, since they may hold any symbol.
    kept = re.findall(QUOTED, text)
    text = re.sub(QUOTED, "``", text)
    for pattern, spelling in _OPERATORS:
        text = re.sub(pattern, spelling, text)
    return re.sub("``", lambda _: kept.pop(0), text)


def unbraced(formula: str, columns: Collection[str], is_known: Callable[[str], bool]) -> str:
    """A sentence that puts a curve's parameters in braces, or nothing if the formula does not look like a curve."""
    response, _, right = formula.partition("~")
    try:
        code = translate(right)
        nodes = list(ast.walk(ast.parse(code, mode="eval")))
    except (FormulaError, SyntaxError, ValueError, RecursionError, MemoryError):
        return ""
    products = [node for node in nodes if isinstance(node, ast.BinOp) and not isinstance(node.op, ast.Add | ast.Sub)]
    owners = {node.func for node in nodes if isinstance(node, ast.Call)}
    owners |= {node.value for node in nodes if isinstance(node, ast.Attribute)}
    names = sorted((n for n in nodes if isinstance(n, ast.Name) and n not in owners), key=lambda n: n.col_offset)
    unknown = [node for node in names if not is_known(unquote(node.id))]
    parameters = list(dict.fromkeys(unquote(node.id) for node in unknown))
    multiplied = any(side in unknown for node in products for side in (node.left, node.right))
    if not multiplied or len(unknown) == len(names) or all(did_you_mean(name, columns) for name in parameters):
        return ""
    for node in reversed(unknown):
        code = f"{code[: node.col_offset]}{{{unquote(node.id)}}}{code[node.end_col_offset :]}"
    curve = shortened(f"{response}~ {backticked(code)}", most=1000)
    return f" To fit a curve in {listing(parameters)}, write each parameter in braces: {curve!r}."


def absent(name: str, columns: Collection[str], others: Collection[str] = ()) -> str:
    """Sentences about a name that is not among the columns, nor the `others` that it might be a misspelling of."""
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
