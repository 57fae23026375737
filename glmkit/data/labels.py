"""Categorical data as integer codes, and the order of its levels."""

from collections.abc import Hashable, Iterable, Sequence
from typing import Any, NamedTuple, TypeGuard

import numpy as np
import pandas as pd

from glmkit.arrays import Array, Positions, union
from glmkit.errors import DataError, did_you_mean, listing
from glmkit.formula.values import EXACT_INTEGERS, Value, is_blank, is_category, marked


class Labels(NamedTuple):
    """Each row's position among the levels. A missing row may hold any code from -1 up.

    The codes are as narrow as the levels allow, to save memory. Widen them before any arithmetic.
    """

    codes: Array
    levels: Sequence[Hashable]
    fixed_order: bool = False  # as in a categorical; other levels are sorted
    ranked: bool = False
    key: Hashable = None  # of the column in the user's frame, for advice on converting it

    def present(self, used: Positions | None) -> list[Hashable]:
        """The levels that occur in these rows."""
        seen = np.zeros(len(self.levels), bool)
        codes = self.codes if used is None else self.codes[used]
        # Usually the first few rows hold every level.
        seen[codes[: 20 * len(seen)]] = True
        if not seen.all():
            seen[codes] = True
        return list(self.levels) if seen.all() else [self.levels[i] for i in np.flatnonzero(seen).tolist()]

    def recode(self, levels: Sequence[Hashable]) -> "Labels":
        """The same rows under other levels. A label that is not among them gets the code -1."""
        if levels == self.levels:
            return self
        position = {level: i for i, level in enumerate(levels)}
        lookup = np.array([*(position.get(level, -1) for level in self.levels), -1], _narrow(len(levels)))
        return Labels(lookup.take(self.codes), levels)


def encode(value: Value, verbatim: bool) -> Value:
    """The value as `Labels`. Unless it is taken `verbatim`, blank text is missing."""
    labels = _factorise(value.data)
    if verbatim or not isinstance(value.data, pd.Series):
        return Value(labels, value.missing)
    labels = labels._replace(key=value.data.name)
    blank = [i for i, level in enumerate(labels.levels) if is_blank(level)]
    return Value(labels, union(value.missing, marked(np.isin(labels.codes, blank)) if blank else None))


def _factorise(data: Any) -> Labels:
    if is_category(data):
        array = data.array
        return Labels(array.codes, array.categories.tolist(), True, array.ordered)
    if isinstance(data, pd.Series):
        data = data.array
    elif data.ndim != 1:
        raise DataError("it has several columns, so it cannot be a factor. Leave out the C().")
    elif data.dtype.kind == "b":
        return Labels(data.astype(np.int8), [False, True])
    elif data.dtype.kind == "i" and len(data):
        least, most = int(data.min()), int(data.max())
        # Small integers are their own codes, which saves hashing them.
        if most - least <= len(data) // 4:
            codes = np.subtract(data, least, dtype=np.intp).astype(_narrow(most - least + 1))
            return Labels(codes, list(range(least, most + 1)))
    codes, levels = pd.factorize(data) if isinstance(data, np.ndarray) else data.factorize()
    if levels.dtype == np.float32:
        # Through text, so that the level that was typed as 0.1 does not become 0.10000000149.
        levels = levels.astype(str).astype(float)
    return Labels(codes.astype(_narrow(len(levels))), levels.tolist())


def _narrow(levels: int) -> np.dtype[np.generic]:
    return np.min_scalar_type(-levels - 1)


def in_order(levels: Iterable[Any]) -> list[Hashable]:
    """Levels sorted, text without regard to the spaces around it."""
    try:
        return sorted(levels, key=lambda level: level.strip() if isinstance(level, str) else level)
    except TypeError:
        return sorted(levels, key=lambda level: (type(level).__name__, str(level)))


def stripped(levels: Sequence[Hashable]) -> list[Hashable]:
    """Levels without the spaces around text."""
    return [level.strip() if isinstance(level, str) else level for level in levels]


def refuse_unknown(labels: Sequence[Hashable], levels: Sequence[Hashable], name: str) -> None:
    """Raise if a label is not one of the levels."""
    known = set(levels)
    if levels and isinstance(levels[0], int):
        refuse_rounded([label for label in labels if _is_long_double(label)], name)
    if unknown := [label for label in labels if label not in known]:
        raise DataError(
            f"{name} holds {listing(map(repr, unknown), most=3)}, but its levels are {listing(map(repr, levels))}."
            f"{did_you_mean(unknown[0], levels)} Recode those rows, or leave them out."
        )


def _is_long_double(label: object) -> TypeGuard[float]:
    return isinstance(label, float) and EXACT_INTEGERS <= abs(label) < np.inf


def rounded_ids(levels: Sequence[Hashable]) -> list[float]:
    """The levels that are too long for a double. A round figure, such as a dose of 1e17, is not among them."""
    if not levels or not isinstance(levels[0], float):
        return []
    return [level for level in levels if _is_long_double(level) and float(f"{level:.13g}") != level]


def refuse_rounded(ids: Sequence[float], name: str) -> None:
    """Raise if there are any of these ids, since different ones may have become the same."""
    if ids:
        raise DataError(
            f"{name} holds ids such as {ids[0]:.0f} as floating-point numbers, which have lost their last digits. "
            f"Keep them as integers or text, as with dtype={{{name!r}: 'Int64'}} in pd.read_csv."
        )


def level_named(option: str, given: object, levels: Sequence[Hashable], name: str) -> int:
    """The position of the level that an option gives, or that it gives apart from case and spaces."""
    for same in (lambda level: level, lambda level: str(level).strip().casefold()):
        if not pd.api.types.is_list_like(given) and same(given) in (known := [same(level) for level in levels]):
            return known.index(same(given))
    raise DataError(
        f"{option}={given!r} is not a value of {name} in the sample. Use {listing(map(repr, levels), last='or')}."
    )
