"""What the results of likelihoods for counts and outcomes share."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from glmkit.arrays import Array
from glmkit.design.blocks import Block
from glmkit.design.rows import Rows
from glmkit.errors import GlmkitError
from glmkit.results.result import Result


class Classifier(Result):
    """A result whose rows may be separated, and which may predict kind="class"."""

    @property
    def separated(self) -> Any:
        """A mask on the data's index, true in the rows that were dropped because they are predicted perfectly."""
        sample = self._data("separated")[0]
        return (sample.unseparated or sample.rows).mask("separated") & ~sample.rows.mask("separated")

    def _classes(self) -> tuple[list[Any], Callable[[Block], Array]]:
        """The labels, and a function that gives the position of the likeliest in each row."""
        raise NotImplementedError

    def _points(self, rows: Rows, kind: str) -> Any:
        if kind != "class":
            return super()._points(rows, kind)
        labels, likeliest = self._classes()
        return rows.map(likeliest, self.estimates.design.response.name, partial(_labelled, pd.Index(labels)))

    def _intervals(self, rows: Rows, kind: str, noise: float, level: float) -> Any:
        if kind == "class":
            raise GlmkitError("A class has no interval. Use kind='mean' for that of its probability.")
        return super()._intervals(rows, kind, noise, level)


def _labelled(labels: pd.Index, positions: Array) -> Any:
    """Numbers stay numbers; other labels become categories."""
    codes = np.nan_to_num(positions, nan=-1).astype(np.intp)
    if labels.dtype.kind in "iuf":
        return np.where(codes < 0, np.nan, labels.to_numpy()[codes])
    return pd.Categorical.from_codes(codes, labels)
