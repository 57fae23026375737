"""`ns()` against R."""

import numpy as np
import pandas as pd
import pytest
from specimens import ENGEL, VOTERS

import glmkit as gk

NEW = pd.DataFrame({"income": [100, 1000, 6000], "news": [-1, 3, 9]})
# From R 4.5.3: coef() and predict() of lm() with splines::ns(). The last has a quantile on its boundary.
FROM_R = {
    "food ~ ns(income, 4)": (
        [262.9202357, 318.3493001, 1132.852246, 1603.487357, 1588.217401],
        [66.7050907, 646.5601171, 2115.345501],
    ),
    "food ~ ns(income, 1)": ([330.4159888, 2771.923704], [195.9932299, 632.6538148, 3058.545953]),
    "food ~ ns(income, df=2)": ([262.5802986, 2087.708622, 1355.028277], [80.63903179, 656.0975826, 2181.112226]),
    "food ~ 0 + ns(income, df=4, intercept=True)": (
        [418.0230259, 1236.738553, 2096.096748, 1741.674449],
        [111.4683133, 653.0447647, 2146.484289],
    ),
    "food ~ ns(income, knots=[700, 1500])": (
        [278.9109522, 1102.73212, 1688.19055, 1514.787461],
        [115.1795023, 648.6143688, 2101.928633],
    ),
    "food ~ ns(income, 3, lower_bound=500, upper_bound=2000)": (
        [349.2750835, 440.1007665, 780.7321442, 691.3512887],
        [116.018811, 661.8275195, 2561.514842],
    ),
    "ideology ~ ns(news, 4)": (
        [4.270325185, -0.4437039278, 0.006212791023, 0.4617250488, -0.2576349768],
        [3.896352905, 4.209210148, 4.398200052],
    ),
}


@pytest.mark.parametrize("formula", FROM_R)
def test_the_coefficients_and_predictions_are_those_of_r(formula, tmp_path):
    params, predictions = FROM_R[formula]
    fit = gk.ols(formula, ENGEL if "food" in formula else VOTERS)
    np.testing.assert_allclose(fit.params, params, rtol=1e-8)
    fit.save(tmp_path / "fit.json")
    np.testing.assert_allclose(gk.load(tmp_path / "fit.json").predict(NEW), predictions, rtol=1e-8)


@pytest.mark.parametrize("income", [100, 900, 6000])
def test_a_margin_is_the_slope_of_the_curve_inside_the_range_and_beyond(income):
    fit = gk.ols("food ~ ns(income, 4)", ENGEL)
    below, above = fit.predict({"income": [income - 0.01, income + 0.01]})
    assert fit.margins(at={"income": income})["estimate"].item() == pytest.approx((above - below) / 0.02, rel=1e-7)


def test_a_missing_value_drops_its_row_and_knots_on_the_ends_are_refused():
    data = ENGEL.assign(income=ENGEL.income.mask(ENGEL.index == 3))
    assert gk.ols("food ~ ns(income, 3)", data).predict(data).isna().sum() == 1
    with pytest.raises(gk.DataError, match="Lower df"):
        gk.ols("food ~ ns(income > 2500, 3)", ENGEL)
