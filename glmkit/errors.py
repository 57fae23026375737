"""What glmkit raises, and the phrases that its messages share."""

import difflib
import math
from collections.abc import Hashable, Iterable, Sequence
from typing import Any

import pandas as pd

from glmkit.arrays import Mask


class GlmkitError(ValueError):
    """A request that cannot be met. The message names the cause and the way out."""


class FormulaError(GlmkitError):
    """The formula cannot be read, or names something that does not exist."""


class DataError(GlmkitError):
    """The data does not suit the formula or the model."""


class ConvergenceError(GlmkitError):
    """The search for the estimates did not reach an optimum."""


class SeparationError(GlmkitError):
    """The regressors predict the response perfectly, so no finite estimates exist."""


def listing(items: Iterable[object], most: int = 8, last: str = "and") -> str:
    """Items as a phrase.

    >>> listing(["a", "b", "c"]), listing(range(9), most=2)
    ('a, b and c', '0, 1 and 7 more')
    """
    words = [str(item) for item in items]
    if len(words) > most + 1:
        words = [*words[:most], f"{len(words) - most:,} more"]
    return f"{', '.join(words[:-1])} {last} {words[-1]}" if len(words) > 1 else "".join(words)


def shortened(text: str, most: int = 200) -> str:
    """Text cut in the middle to a length that suits a message."""
    return text if len(text) <= most else f"{text[: most // 2]} ... {text[-most // 2 :]}"


def counted(count: float, noun: str) -> str:
    """A count with its noun, such as "1 row" or "1,200 rows"."""
    return f"{count:,.0f} {noun}{'' if count == 1 else 's'}"


def did_you_mean(word: object, choices: Iterable[Hashable]) -> str:
    """A sentence that offers the nearest choice, or nothing if none is near."""
    folded = {str(choice).strip().casefold(): choice for choice in choices}
    near = difflib.get_close_matches(str(word).strip().casefold(), folded, n=1)
    return f" Did you mean {folded[near[0]]!r}?" if near else ""


def choose(option: str, value: object, choices: Sequence[str]) -> str:
    """The choice that `value` names, in any letter case."""
    if isinstance(value, str) and value.lower() in choices:
        return value.lower()
    valid = listing(map(repr, choices), most=len(choices), last="or")
    raise GlmkitError(f"{option}={value!r} is not known.{did_you_mean(value, choices)} Use {valid}.")


def whole_number(option: str, value: Any, least: int) -> int:
    """The value of an option that counts something."""
    if not pd.api.types.is_integer(value) or value < least:
        raise GlmkitError(f"{option} must be a whole number of at least {least}, not {value!r}.")
    return int(value)


def real_number(option: str, value: Any) -> float:
    """The value of an option that is one finite number."""
    if not (pd.api.types.is_integer(value) or pd.api.types.is_float(value)) or not math.isfinite(value):
        raise GlmkitError(f"{option} must be one number, not {value!r}.")
    return float(value)


def where(index: pd.Index, mask: Mask) -> str:
    """The marked rows as a phrase, such as "in 3 rows (first at index 17)"."""
    return in_rows(int(mask.sum()), index[[int(mask.argmax())]].tolist()[0])


def in_rows(count: int, label: Hashable) -> str:
    return f"in {counted(count, 'row')} ({'first ' if count > 1 else ''}at index {label!r})"
