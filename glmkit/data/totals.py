"""Finds a spreadsheet's row of totals, which would be fitted as one more observation and outweigh the rest."""

import math

import numpy as np
import pandas as pd

from glmkit.data.model_frame import ModelFrame
from glmkit.data.tables import Variable
from glmkit.errors import DataError, listing
from glmkit.formula.expression import columns_of

# In fewer rows, small whole numbers often add up by chance.
_FEWEST_ROWS = 8


def refuse_totals(response: Variable, frame: ModelFrame) -> None:
    """Raise if the sample has the data's last row, and that is the sum of the others in the response and elsewhere."""
    last = len(frame.index) - 1
    if frame.size < _FEWEST_ROWS or (frame.used is not None and frame.used[-1] != last):
        return
    if not any(_ends_in_its_total(frame.columns[name]) for name in columns_of(response.expression)):
        return
    totalled = [name for name, column in frame.columns.items() if _ends_in_its_total(column)]
    if len(totalled) > 1:
        raise DataError(
            f"The last row (at index {frame.index[[last]].tolist()[0]!r}) holds the totals of {listing(totalled)}. "
            "Leave it out, as with df.iloc[:-1]."
        )


def _ends_in_its_total(column: pd.Series) -> bool:
    """Whether these are amounts, none of them negative, and then their sum."""
    if (dtype := column.dtype).kind not in "fiu":
        return False
    values = column.to_numpy() if isinstance(dtype, np.dtype) else column.to_numpy(float, na_value=np.nan)
    total = float(values[-1])
    # Nearly every column fails on its first few rows, which saves adding up the rest.
    first = values[: _FEWEST_ROWS - 1].tolist()
    if min(first) < 0 or sum(first) > total * 1.001:
        return False
    amounts = values[:-1]
    several = np.count_nonzero(amounts > 0) >= _FEWEST_ROWS - 1 and not (amounts < 0).any()
    return bool(several) and math.isclose(np.nansum(amounts, dtype=float), total, rel_tol=1e-6)
