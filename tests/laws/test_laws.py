"""Laws that every registered model obeys, on seeded data."""

import pickle

import numpy as np
import pytest
from enrolled import CALLS, generated
from numpy.testing import assert_allclose

import glmkit as gk
from glmkit.api.registry import MODELS

pytestmark = pytest.mark.parametrize("model", gk.models())


@pytest.fixture(params=range(3))
def df(request):
    return generated(request.param)


def fit(model, df, **more):
    formula, options = CALLS[model]
    return df.regress(formula, model, **options, **more)


def assert_same(one, other):
    assert one.nobs == other.nobs
    assert_allclose(one.tidy(), other.tidy(), rtol=1e-7, atol=1e-10)


def test_the_order_and_labels_of_the_rows_do_not_matter(model, df):
    shuffled = df.sample(frac=1, random_state=0)
    one, other = fit(model, df), fit(model, shuffled.set_axis(["same"] * len(df)))
    assert_same(one, other)
    assert_allclose(one.fittedvalues.loc[shuffled.index], other.fittedvalues, rtol=1e-7)


@pytest.mark.parametrize("unit", [1e-6, 1e6])
def test_a_regressors_units_do_not_matter(model, df, unit):
    one, other = fit(model, df), fit(model, df.assign(x=df.x * unit))
    assert_allclose(one.predict(), other.predict(), rtol=1e-7)
    assert_allclose(one.tidy().statistic, other.tidy().statistic, rtol=1e-6)


def test_frequency_weights_are_repeated_rows(model, df):
    if model == "clogit":
        pytest.skip("its weights repeat whole groups, as its own tests check")
    assert_same(fit(model, df, weights="w", weight_type="frequency"), fit(model, df.loc[df.index.repeat(df.w)]))


def test_missing_rows_and_rows_outside_the_subset_are_absent_rows(model, df):
    left_out = df.w == 1
    expected, holed = fit(model, df[~left_out]), fit(model, df.assign(z=df.z.mask(left_out)))
    assert_same(holed, expected)
    assert_same(fit(model, df, subset="w > 1"), expected)
    assert holed.sample.tolist() == (~left_out).tolist()
    assert holed.fittedvalues[left_out].isna().all(axis=None)


def test_the_storage_of_the_columns_does_not_matter(model, df):
    assert_same(fit(model, df.convert_dtypes(dtype_backend="pyarrow")), fit(model, df))
    assert_same(fit(model, df.astype({"g": "category", "count": "uint8", "z": "Float64"})), fit(model, df))


def test_a_row_predicts_the_same_alone_as_in_the_fit(model, df):
    result = fit(model, df)
    assert_allclose(result.predict(df[["g", "z", "x"]].iloc[[7]]), result.fittedvalues.iloc[[7]])


def test_the_frame_and_the_result_leave_each_other_alone(model, df):
    before, expected = df.copy(), fit(model, df.copy())
    result = fit(model, df)
    assert df.equals(before)
    df.loc[:, ["x", "y"]] = 0.0
    for one in (result, pickle.loads(pickle.dumps(result))):
        assert repr(one) == repr(expected)
        assert_allclose(one.augment().select_dtypes("number"), expected.augment().select_dtypes("number"))


def test_clusters_of_one_row_are_robust_errors(model, df):
    if model in ("clogit", "mixed"):
        pytest.skip("its clusters must hold whole groups")
    if "vce" not in MODELS[model].options:
        with pytest.raises(gk.GlmkitError, match="no option vce="):
            fit(model, df, vce="robust")
        return
    assert_allclose(fit(model, df, cluster=np.arange(len(df))).bse, fit(model, df, vce="robust").bse, rtol=1e-9)
