import pytest

from glmkit.registry import MODELS


@pytest.fixture
def own_registry():
    """For a test that registers a model, which other tests must not find."""
    before = dict(MODELS)
    yield
    MODELS.clear()
    MODELS.update(before)
