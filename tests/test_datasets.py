"""The bundled data sets are what data/README.md says that they are."""

import numpy as np
import pytest
from statsmodels import datasets

import glmkit as gk

ORIGINS = {
    "consumption": ("macrodata", {"CS": "realcons", "GDP": "realgdp", "INV": "realinv", "CPI": "cpi"}, 0),
    "election": ("anes96", {"ideology": "selfLR", "education": "educ", "income": "income", "news": "TVnews"}, 0),
    "engel": ("engel", {"income": "income", "food": "foodexp"}, 5e-5),
    "nile": ("nile", {"year": "year", "flow": "volume"}, 0),
    "visits": ("randhie", {"visits": "mdvis", "deductible": "idp", "diseases": "disea"}, 5e-3),
}


@pytest.mark.parametrize("name", ORIGINS)
def test_a_data_set_matches_its_public_domain_original(name):
    module, columns, rounding = ORIGINS[name]
    original = getattr(datasets, module)
    theirs = original.load_pandas().data.iloc[:: 10 if name == "visits" else 1]
    assert "public domain" in original.COPYRIGHT
    np.testing.assert_allclose(gk.datasets.load(name)[list(columns)], theirs[list(columns.values())], atol=rounding)


def test_an_unknown_data_set_lists_the_others():
    with pytest.raises(gk.GlmkitError, match=r"Did you mean 'fibre'.*'consumption'"):
        gk.datasets.load("fiber")
