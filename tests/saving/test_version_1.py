"""Less usual files of release 0.1.0 give the table, the statistics and the predictions that it gave from them."""

import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import glmkit as gk

FOLDER = Path(__file__).parents[1] / "saved" / "1-more"
EXPECTED = json.loads((FOLDER / "expected.json").read_text("utf-8"))
ROWS = pd.read_csv(FOLDER / "rows.csv", parse_dates=["day", "tz"])


@pytest.mark.parametrize("name", EXPECTED)
def test_a_file_gives_what_release_0_1_0_gave(name):
    functions = {"sat": lambda x: x / (1 + x)} if name == "own-function" else {}
    fit, expected = gk.load(FOLDER / f"{name}.json", functions), EXPECTED[name]
    assert str(fit).split("\n") == expected["table"]
    glance = fit.glance().iloc[0].to_dict()
    counts = [int(count) for count in re.findall(r"(\d+) clusters in", str(fit))]
    assert glance.pop("n_clusters", None) == min(counts, default=None)
    assert glance == pytest.approx(expected["glance"], nan_ok=True)
    predictions = fit.predict(ROWS, interval="confidence").to_numpy(float).ravel()
    np.testing.assert_allclose(predictions, expected["confidence"], rtol=1e-8)
