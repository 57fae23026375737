"""What glmkit raises, and the phrases that its messages share."""

import math
import re
from collections.abc import Hashable, Iterable, Mapping, Sequence

import numpy as np
import pandas as pd

from glmkit.arrays import Mask

# Terms of statistics that differ by one letter from one of ours, and mean something else.
_OTHER_TERMS = frozenset(["aicc", "bicc", "gam", "glmm", "gls", "gmm", "logc", "nlm", "pca"])


class GlmkitError(ValueError):
    """A request that cannot be met. The message names the cause and the remedy."""


class NotOffered(GlmkitError, AttributeError):
    """A model or a result has no such attribute. It is also an AttributeError, as `hasattr` and completion expect."""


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
    """A sentence that offers the one choice for which the word is a typing error, or nothing.

    >>> did_you_mean("gausian", ["gaussian"]), did_you_mean("igaussian", ["gaussian"])
    (" Did you mean 'gaussian'?", '')
    """
    typed = _spelling(word)
    spellings = {choice: _spelling(choice) for choice in choices}
    near = [choice for choice, spelling in spellings.items() if spelling == typed]
    near = near or [choice for choice, spelling in spellings.items() if _is_typo(typed, spelling)]
    return f" Did you mean {near[0]!r}?" if len(near) == 1 else ""


def _spelling(word: object) -> str:
    """A word without its letter case, or the marks that join its parts."""
    return re.sub(r"(?<=[^\W_])[\s._-]+(?=[^\W\d_])|(?<=[^\W\d_])[\s_]+", "", str(word).strip().casefold())


def _is_typo(typed: str, meant: str) -> bool:
    """Whether one letter was added, lost, changed, or swapped with the next.

    Another first letter or another digit makes another name, such as ologit or hc4.
    """
    same = next((i for i, letter in enumerate(typed) if meant[i : i + 1] != letter), len(typed))
    typed_rest, meant_rest = typed[same:], meant[same:]
    if typed in _OTHER_TERMS or re.findall(r"\d", typed) != re.findall(r"\d", meant):
        return False
    if typed_rest[1::-1] + typed_rest[2:] == meant_rest:
        return len(meant) > 2
    if not same:
        return False
    if typed_rest[1:] == meant_rest:
        return len(meant) > 2 or typed_rest[0] == typed[same - 1]
    if typed_rest == meant_rest[1:]:
        return len(meant) > 2
    return typed_rest[1:] == meant_rest[1:] and len(meant) > 2


def choose(option: str, value: object, choices: Sequence[str], aliases: Mapping[str, str] | None = None) -> str:
    """The choice that `value` names, in any letter case and however its words are joined.

    `aliases` gives the choice for each name that other packages have for it.
    """
    if isinstance(value, str):
        if value in choices:
            return value
        for name, choice in [*zip(choices, choices, strict=True), *(aliases or {}).items()]:
            if _spelling(name) == _spelling(value):
                return choice
    valid = listing(map(repr, choices), most=len(choices), last="or")
    raise GlmkitError(f"{option}={value!r} is not known.{did_you_mean(value, choices)} Use {valid}.")


def flag(option: str, value: object) -> bool:
    """The value of an option that is on or off."""
    if value is not None and not (isinstance(value, int | np.integer | np.bool_) and value in (0, 1)):
        raise GlmkitError(f"{option} must be True or False, not {value!r}.")
    return bool(value)


def names_in(option: str, value: object) -> list[str]:
    """The value of an option that names one variable, several or none."""
    if value is None:
        return []
    names = list(value) if isinstance(value, Iterable) and not isinstance(value, str) else [value]
    if not all(isinstance(name, str) for name in names):
        raise GlmkitError(f"{option}= takes the name of a variable as text, or a list of names, not {value!r}.")
    return list(map(str, names))


def whole_number(option: str, value: object, least: int) -> int:
    """The value of an option that counts something."""
    if not isinstance(value, int | np.integer) or isinstance(value, bool) or value < least:
        raise GlmkitError(f"{option} must be a whole number of at least {least}, not {value!r}.")
    return int(value)


def real_number(option: str, value: object) -> float:
    """The value of an option that is one finite number."""
    if (
        not isinstance(value, int | float | np.integer | np.floating)
        or isinstance(value, bool)
        or not math.isfinite(value)
    ):
        raise GlmkitError(f"{option} must be one number, not {value!r}.")
    return float(value)


def where(index: pd.Index, mask: Mask) -> str:
    """The marked rows as a phrase, such as "in 3 rows (first at index 17)"."""
    return in_rows(int(mask.sum()), index[[int(mask.argmax())]].tolist()[0])


def in_rows(count: int, label: Hashable) -> str:
    return f"in {counted(count, 'row')} ({'first ' if count > 1 else ''}at index {label!r})"
