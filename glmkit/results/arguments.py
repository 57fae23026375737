"""Checks of the arguments that several methods of a result share."""

from typing import Any

import numpy as np
import pandas as pd

from glmkit.errors import GlmkitError, whole_number

_DIGITS_OF_A_DOUBLE = 17


def flag(option: str, value: Any) -> bool:
    """The value of an option that is on or off."""
    if value is not None and not (isinstance(value, int | np.integer | np.bool_) and value in (0, 1)):
        raise GlmkitError(f"{option} must be True or False, not {value!r}.")
    return bool(value)


def names_in(option: str, value: Any) -> list[str]:
    """The value of an option that names one variable, several or none."""
    if value is None:
        return []
    names = list(value) if pd.api.types.is_list_like(value) else [value]
    if not all(isinstance(name, str) for name in names):
        raise GlmkitError(f"{option}= takes the name of a variable as text, or a list of names, not {value!r}.")
    return names


def significant_digits(digits: Any) -> int:
    """The value of the option `digits`."""
    return min(whole_number("digits", digits, least=1), _DIGITS_OF_A_DOUBLE)
