"""What `C()` says about a variable, and a treatment coding that needs no k-by-k matrix."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import patsy

from glmkit.errors import FormulaError, did_you_mean, listing
from glmkit.formula.text import backticked, unquote


@dataclass(frozen=True)
class Treatment:
    """Compare each level with a reference: a level, or else a position (the first by default)."""

    reference: Hashable = None

    def base(self, levels: Sequence[object]) -> int:
        """The position of the reference level."""
        if self.reference is None:
            return 0
        if self.reference in levels:
            return levels.index(self.reference)
        # Among numbered levels, reading an absent number as a position would pick another level with no warning.
        numbers = [level for level in levels if isinstance(level, int | float)]
        if isinstance(self.reference, int) and (not numbers or self.reference <= 0 <= min(numbers)):  # noqa: SIM102
            if -len(levels) <= self.reference < len(levels):
                return self.reference % len(levels)
        raise FormulaError(
            f"The reference level {self.reference!r} is not in the sample.{did_you_mean(self.reference, levels)} "
            f"The levels are {listing(map(repr, levels))}."
        )

    def code_with_intercept(self, levels: Sequence[object]) -> patsy.ContrastMatrix:
        return _names_only(levels, levels)

    def code_without_intercept(self, levels: Sequence[object]) -> patsy.ContrastMatrix:
        base = self.base(list(levels))
        return _names_only(levels, [level for i, level in enumerate(levels) if i != base], "T.")


def _names_only(levels: Sequence[object], named: Sequence[object], prefix: str = "") -> patsy.ContrastMatrix:
    suffixes = [f"[{prefix}{level if isinstance(level, str) else repr(level)}]" for level in named]
    return patsy.ContrastMatrix(np.broadcast_to(0.0, (len(levels), len(named))), suffixes)


@dataclass(frozen=True)
class Declared:
    """The arguments of `C(variable, contrast, levels)`."""

    title: str
    contrast: object = None
    levels: list[Hashable] | None = None

    @classmethod
    def of(cls, code: str, /, contrast: object = None, levels: Any = None, **others: object) -> "Declared":
        """The arguments, checked. `code` is that of the variable."""
        title = unquote(code)
        if others or (contrast is not None and pd.api.types.is_scalar(contrast)):
            base = next(iter(others.values()), contrast)
            raise FormulaError(
                f"C({title}) takes a contrast and levels=. "
                f"To set the base level, write C({backticked(code)}, Treatment({base!r}))."
            )
        if isinstance(contrast, list | tuple | np.ndarray) and all(map(pd.api.types.is_scalar, contrast)):
            raise FormulaError(
                f"The contrast of C({title}) must be a matrix with a row for each level. "
                f"To order the levels, write C({backticked(code)}, levels={np.asarray(contrast, object).tolist()!r})."
            )
        if levels is not None:
            if not pd.api.types.is_list_like(levels) or not all(map(pd.api.types.is_hashable, levels := list(levels))):
                raise FormulaError(f"The levels of C({title}) must be a list of labels, as in levels=['low', 'high'].")
            levels = [level.item() if isinstance(level, np.number | np.str_ | np.bool_) else level for level in levels]
        if not isinstance(getattr(contrast, "reference", None), Hashable):
            raise FormulaError(f"The reference of C({title}) must be one level, as in Treatment('low').")
        kind: type = type(contrast)
        if kind.__module__.startswith("patsy."):
            # patsy's objects refuse to be pickled, but their attributes are the arguments that make them again.
            contrast = partial(kind, **vars(contrast))
        return cls(title, contrast, levels)

    def coding(self) -> Any:
        """The contrast as patsy takes it, with our treatment coding in place of its own."""
        contrast = self.contrast() if callable(self.contrast) else self.contrast
        if contrast is None or isinstance(contrast, patsy.Treatment):
            return Treatment(getattr(contrast, "reference", None))
        return contrast


CONTRASTS = {"Treatment": Treatment} | {
    name: getattr(patsy, name) for name in ("Sum", "Poly", "Helmert", "Diff", "ContrastMatrix")
}
