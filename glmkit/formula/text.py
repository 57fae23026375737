"""Our additions to patsy's spelling, rewritten into text that patsy and Python can read.

A name that Python would refuse or alter (`unit price`, yield, 收入) is replaced by an ASCII identifier that encodes it.
"""

import keyword
import re
from collections.abc import Iterable
from functools import lru_cache

from glmkit import limits
from glmkit.errors import FormulaError

STRING = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
QUOTED = rf"{STRING}|`[^`]*`"
_WORD = r"(?<![\w.])(?:[^\W\d]|[^\x00-\x7f\s])(?:\w|[^\x00-\x7f\s])*"
# Names of R's making that Python cannot read as attributes: Acid.Conc., Weight..kg. and x.1.
_DOTTED = rf"{_WORD}(?:\.[^\W\d]\w*)*\.(?:[\d.][\w.]*|(?!\s*[\w`]))"
_TOKEN = re.compile(rf"{QUOTED}|{_DOTTED}|{_WORD}|\^|\s+|[`#]")
_ENCODED = re.compile(r"_q((?:[0-9a-f]{2})*)q_")
_KEYWORDS = {"and", "or", "not", "in", "is", "if", "else", "for", "lambda", "None", "True", "False"}

# `{b}` or `{b=0.5}`. Strings and backticks are matched too, with no groups, so that braces in them are ignored.
PARAMETER = re.compile(rf"{QUOTED}|\{{\s*({_WORD})\s*(?:=([^{{}}]*))?\}}")


def has_parameters(formula: str) -> bool:
    """Whether the formula holds a parameter in braces."""
    return "{" in formula and any(match[1] for match in PARAMETER.finditer(formula))


def has_dot(formula: str) -> bool:
    """Whether the formula may hold a `.` that stands for the other columns."""
    return "." in formula and bool(re.search(r"(?<![\w)\]])\.(?!\w)", formula))


def quote(name: str) -> str:
    """The identifier that stands for a name."""
    plain = name.isascii() and name.isidentifier() and not keyword.iskeyword(name)
    return name if plain and not _ENCODED.search(name) else f"_q{name.encode(errors='replace').hex()}q_"


@lru_cache(maxsize=1024)
def unquote(code: str) -> str:
    """Code with its names as the user knows them.

    >>> unquote(translate("np.log(`unit price`)^2"))
    'np.log(unit price)**2'
    """
    return _ENCODED.sub(lambda match: bytes.fromhex(match[1]).decode(errors="replace"), code)


def backticked(code: str) -> str:
    """Code as formula text that translates back to it."""
    return _ENCODED.sub(lambda match: f"`{unquote(match[0])}`", code)


def as_typed(name: str, columns: Iterable[str]) -> str:
    """A variable's name as it is typed in a formula, given the columns that it reads.

    >>> as_typed("log(Hit rate)", ["Hit rate"])
    'log(`Hit rate`)'
    """
    awkward = [column for column in columns if column in _KEYWORDS or not re.fullmatch(_WORD, column)]
    awkward.sort(key=len, reverse=True)
    if name in awkward:
        return f"`{name}`"
    if not awkward:
        return name
    pattern = rf"{STRING}|(?<![\w.])({'|'.join(map(re.escape, awkward))})(?!\w)"
    return re.sub(pattern, lambda match: f"`{match[1]}`" if match[1] else match[0], name)


def translate(text: str) -> str:
    """The text on one line, with names quoted and `^` as a power."""
    if len(text) > limits.FORMULA_LENGTH:
        raise FormulaError(
            f"The formula has {len(text):,} characters, and the limit is {limits.FORMULA_LENGTH:,}. "
            "Write . for all other columns."
        )
    if text.count("+") > limits.TERMS:
        # patsy would take seconds to parse it.
        raise FormulaError(f"The formula adds more than {limits.TERMS:,} terms, the limit. Use fewer.")
    return _TOKEN.sub(_translate_token, text).strip()


def _translate_token(match: re.Match[str]) -> str:
    token = match[0]
    if token == "`":
        raise FormulaError(f"A backtick is not closed in {match.string!r}.")
    if token == "#":
        raise FormulaError("For an interaction, write a:b in place of a#b, and a*b in place of a##b.")
    if token == "^":
        return "**"
    if token.isspace():
        return " "
    if token[0] in "'\"" or token in _KEYWORDS:
        return token
    return quote(token.strip("`"))
