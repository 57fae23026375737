"""The plot of an event study."""

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose

import glmkit as gk

DF = pd.DataFrame({"unit": np.arange(180) // 6, "year": np.arange(180) % 6 - 3})
DF["treated"] = 1 * (DF.unit < 15)
DF["rel"] = DF.year.where(DF.treated == 1, -1)
DF["y"] = DF.rel.clip(-1) + DF.unit + np.random.default_rng(0).normal(size=180)
TERM = "C(rel, Treatment(-1))"
FIT = DF.regress(f"y ~ {TERM} | unit + year", cluster="unit")


def drawn(fit, **options):
    """The points that the line joins, the ends of the intervals, and the legend."""
    ax = fit.plot("event", Figure().subplots(), **options)
    ends = np.array(ax.collections[0].get_segments())[..., 1]
    return ax.lines[1].get_xydata(), ends, [text.get_text() for text in ax.get_legend().get_texts()]


@pytest.mark.parametrize("term", [TERM, "C(rel,Treatment(-1))", "rel", None])
def test_each_period_is_at_its_own_place_and_the_base_at_0(term):
    points, ends, legend = drawn(FIT, term=term)
    assert_allclose(points.T, [range(-3, 3), np.insert(FIT.params.to_numpy(), 2, 0)])
    assert_allclose(ends, FIT.conf_int())
    assert legend == ["Base: -1"]


@pytest.mark.parametrize(
    "terms",
    ["C(year, Treatment(-1)):treated", "treated * C(year, Treatment(-1))", "C(treated) * C(year, Treatment(-1))"],
)
def test_a_product_with_the_treatment_has_the_same_base(terms, tmp_path):
    fit = DF.regress(f"y ~ {terms} | unit + year", cluster="unit")
    fit.save(tmp_path / "fit.json")
    for each in (fit, gk.load(tmp_path / "fit.json")):
        for ours, expected in zip(drawn(each, term=terms.replace(" * ", ":"))[:2], drawn(FIT), strict=False):
            assert_allclose(ours, expected, atol=1e-9)


def test_an_omitted_period_is_named_and_not_drawn():
    fit = DF.assign(rel=DF.year.where(DF.treated == 1, -1000)).regress(f"y ~ {TERM} | unit + year")
    points, _, legend = drawn(fit)
    assert_allclose(points, drawn(FIT)[0])
    assert legend == ["Base: -1", "Omitted: -1000"]


def test_a_term_that_holds_no_periods_is_refused():
    with pytest.raises(gk.GlmkitError, match="Pass term="):
        drawn(FIT, term="y")
    with pytest.raises(gk.GlmkitError, match="needs a factor of periods"):
        drawn(DF.regress("y ~ rel"))
