"""How `cluster=` and `panel=` are written in Stata and R: "firm year", "~firm + year", "firm#year"."""

import re
from collections.abc import Callable

from glmkit.errors import FormulaError
from glmkit.formula.text import QUOTED, STRING

_FACTOR = re.compile(r"(?:C|(?:as\.)?factor)\((.+)\)|i\.(.+)")


def groupings(option: str, text: str, is_column: Callable[[str], bool]) -> list[str]:
    """The columns or expressions that the text lists. Arithmetic on ids that would merge groups is refused."""
    if is_column(text):
        return [text]
    text = text.strip().removeprefix("~").strip()
    parts = _split(text, "+,")
    if len(parts) > 1 and (_split(text, ",")[1:] or not any(_is_arithmetic(part, is_column) for part in parts)):
        return [name for part in parts for name in groupings(option, part, is_column)]
    if _are_columns(words := _split(text, " "), is_column):
        # C(g) stays, since it takes the labels as they are.
        return [word if word.startswith("C(") else _bare(word, is_column) for word in words]
    if _are_columns(words := _split(text, "#:*^/-"), is_column):
        raise several_columns(option, text, [_bare(word, is_column) for word in words])
    return [text]


def _split(text: str, separators: str) -> list[str]:
    """The text cut at each of these separators that is outside brackets and quotes."""
    parts = [""]
    depth = 0
    for token in re.findall(rf"{QUOTED}|.", text):
        depth += (token in ("(", "[")) - (token in (")", "]"))
        if not depth and token in separators:
            parts.append("")
        else:
            parts[-1] += token
    return [part.strip() for part in parts if part.strip()]


def _is_arithmetic(part: str, is_column: Callable[[str], bool]) -> bool:
    """Whether a sum with this part numbers or names the combinations, as 100 * state + county and a + '-' + b do."""
    if is_column(part):
        return False
    factors = _split(part, "*")
    scaled = len(factors) > 1 and not _are_columns(factors, is_column)
    return scaled or bool(re.fullmatch(rf"{STRING}|[\d.]+|.*\.astype\(.?str.*", part))


def _are_columns(words: list[str], is_column: Callable[[str], bool]) -> bool:
    return bool(words) and all(is_column(_bare(word, is_column)) for word in words)


def several_columns(option: str, text: str, names: list[str]) -> FormulaError:
    """The error for columns that may be meant as one grouping by their combinations."""
    two_way = f" For two-way clusters, write cluster={names!r}." if option == "cluster" and len(names) == 2 else ""
    return FormulaError(
        f"{option}={text!r} names several columns. For a group for each of their combinations, "
        f"write {option}=df.groupby({names!r}).ngroup().{two_way}"
    )


def _bare(part: str, is_column: Callable[[str], bool]) -> str:
    """The name of the column, if the part is one in backticks or marked as a factor."""
    match = None if is_column(part) else _FACTOR.fullmatch(part)
    name = (match[1] or match[2] if match else part).strip("`")
    return name if is_column(name) else part
