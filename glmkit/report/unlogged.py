"""The equation of a logged response, written back as a product."""

import math
import re
from itertools import accumulate, pairwise

from glmkit.errors import GlmkitError

_NUMBER = r"\d[\d.]*(?:e[-+]\d+)?"
_LOG = r"(?:np\.)?(log|ln|log1p|log2|log10)\((.+)\)"
_BASES = {"log2": 2.0, "log10": 10.0}


def unlogged(equation: str, exact: str, digits: int) -> str:
    """Each line of an equation with its log undone. `exact` is the same equation with all its digits.

    >>> unlogged(*["log(y) = 0.693147 + 3 * log(x) - 0.5 * z"] * 2, 4)
    'y = 2 * x**3 * exp(-0.5 * z)'
    """
    return "\n".join(_line(*pair, digits) for pair in zip(equation.split("\n"), exact.split("\n"), strict=True))


def _line(line: str, exact: str, digits: int) -> str:
    line, marker, condition = line.partition("  if ")
    left, _, right = line.rpartition(" = ")
    if not (logged := _logged(left)):
        raise GlmkitError(f"kind='original' undoes a log, and {left} is not one. Leave kind= out.")
    function, response = logged
    base = _BASES.get(function)
    factors, exponent = list[str](), list[str]()
    for term, whole in zip(_terms(right), _terms(exact.partition("  if ")[0].rpartition(" = ")[2]), strict=True):
        slope, _, column = term.partition(" * ")
        inner = _logged(column) if re.fullmatch(f"-?{_NUMBER}", slope) else None
        if re.fullmatch(f"-?{_NUMBER}", term) and abs(float(whole)) < 300:
            factors.insert(0, f"{(base or math.e) ** float(whole):.{digits}g}")
        elif inner and inner[0] != "log1p" and _BASES.get(inner[0]) == base:
            factors.append(f"{inner[1] if inner[1].isidentifier() else f'({inner[1]})'}**{slope}")
        else:
            exponent.append(term)
    if exponent:
        total = exponent[0] + "".join(f" - {term[1:]}" if term[0] == "-" else f" + {term}" for term in exponent[1:])
        factors.append(f"{base:g}**({total})" if base else f"exp({total})")
    return f"{response} = {' * '.join(factors)}{' - 1' if function == 'log1p' else ''}{marker}{condition}"


def _logged(text: str) -> tuple[str, str] | None:
    """The function and its argument, if the whole text is the log of one expression."""
    match = re.fullmatch(_LOG, text)
    if not match or min(depths := _depths(match[2])) < 0 or (0, ",") in zip(depths, match[2], strict=True):
        return None
    return match[1], match[2]


def _depths(text: str) -> list[int]:
    return list(accumulate((character in "([") - (character in ")]") for character in text))


def _terms(total: str) -> list[str]:
    """The terms of a sum, each with any minus sign."""
    depths = _depths(total)
    starts = [match.start() for match in re.finditer(" [-+] ", total) if not depths[match.start()]]
    terms = (total[start:stop] for start, stop in pairwise([0, *starts, len(total)]))
    return [re.sub(r"^ - ", "-", term).removeprefix(" + ") for term in terms]
