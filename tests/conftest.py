import numpy as np
import pandas as pd
import pytest

from glmkit.api.registry import MODELS


@pytest.fixture
def own_registry():
    """For a test that registers a model, which other tests must not find."""
    before = dict(MODELS)
    yield
    MODELS.clear()
    MODELS.update(before)


@pytest.fixture
def mixed():
    """Sixty rows with a column of each common kind."""
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "x": rng.uniform(1, 5, 60),
            "z": rng.normal(size=60),
            "k": rng.integers(0, 4, 60),
            "g": rng.choice(list("abc"), 60),
            "b": rng.random(60) > 0.5,
            "day": pd.date_range("2020-01-01", periods=60, freq="3D"),
        }
    )
    return frame.assign(y=frame.x + frame.k + rng.normal(size=60))
