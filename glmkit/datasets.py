"""Small real data sets for the examples. data/README.md gives the origin and licence of each."""

from pathlib import Path

import pandas as pd

from glmkit.errors import choose

# The wheel carries the repository's data folder inside the package.
_PACKAGE = Path(__file__).parent
_FOLDER = _PACKAGE / "example_data" if (_PACKAGE / "example_data").is_dir() else _PACKAGE.parent / "data"


def names() -> list[str]:
    """The names of the data sets."""
    return sorted(path.stem for path in _FOLDER.glob("*.csv"))


def load(name: str) -> pd.DataFrame:
    """A fresh copy of a data set.

    >>> load("fibre").shape
    (24, 2)
    """
    frame = pd.read_csv(_FOLDER / f"{choose('name', name, names())}.csv")
    return frame.assign(date=pd.to_datetime(frame["date"])) if "date" in frame else frame
