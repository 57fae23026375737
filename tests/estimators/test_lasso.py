"""The lasso against glmnet's figures and its conditions for a minimum, and the folds of every cross-validation."""

import numpy as np
import pandas as pd
import pytest
from enrolled import generated
from numpy.testing import assert_allclose

import glmkit as gk

DATA = generated(0).assign(t=np.arange(300), firm=np.arange(300) // 60)
DATA = DATA.assign(b=1.0 * (DATA.g == "b"), c=1.0 * (DATA.g == "c"))
TERMS = "x + z + b + c"


@pytest.mark.parametrize(
    ("left", "options", "expected"),
    [
        ("y ~", {"l1_ratio": 0.4, "weights": "w"}, [2.25178534, 0.7467887518, 0.1384282662, 0.3620737348, 0]),
        ("y ~ 0 +", {"l1_ratio": 0.4}, [0.8104576372, 0.1804013484, 2.553738268, 2.120243138]),
        ("y ~", {"l1_ratio": 0.4, "offset": "w"}, [0.19140368, 0.75039399, 0.15486014, 0.33386722, 0.10159269]),
        (
            "yes ~",
            {"family": "binomial", "penalty": 0.02, "weights": "w"},
            [-0.06182153493, 0.8173665149, 0.3764631767, 0.264424897, 0],
        ),
        (
            "count ~",
            {"family": "poisson", "l1_ratio": 0.5, "exposure": "w"},
            [-0.6952934554, 0.6024989478, -0.01247022548, 0.2457429644, 0],
        ),
    ],
)
def test_the_coefficients_are_those_of_glmnet(left, options, expected):
    """R's glmnet 5.0, with thresh = 1e-24 and lambda = 0.1 unless it is given."""
    fit = gk.lasso(f"{left} {TERMS}", DATA, **{"penalty": 0.1, **options})
    assert_allclose(fit.params, expected, rtol=1e-6)
    assert fit.selected == [name for name in "xzbc" if fit.params[name]]


@pytest.mark.parametrize("family", ["gaussian", "binomial", "poisson"])
@pytest.mark.parametrize("l1_ratio", [1, 0.3])
@pytest.mark.parametrize("shape", [(80, 12), (25, 60)])
def test_the_whole_path_meets_the_conditions_for_a_minimum(family, l1_ratio, shape):
    random = np.random.default_rng(1)
    x = random.normal(size=shape) + random.normal(size=(shape[0], 1))
    x[:, 2], x[:, 3] = x[:, 0], x[:, 0] + x[:, 1]
    eta = (x[:, 0] - x[:, 4]) / 2
    y = {
        "gaussian": random.normal(eta),
        "binomial": 1.0 * (random.logistic(eta) > 0),
        "poisson": random.poisson(np.exp(eta)),
    }
    x, y = 1000 + x * 10.0 ** random.integers(-2, 4, shape[1]), y[family]
    fit = gk.lasso("y ~ .", pd.DataFrame(x).add_prefix("x").assign(y=y), penalty=0.05, l1_ratio=l1_ratio, family=family)
    assert not fit.path.iloc[-1, 1:].abs().max() > 1e-9
    standardised = (x - x.mean(axis=0)) / x.std(axis=0)
    for penalty, (intercept, *slopes) in zip(fit.path.index, fit.path.to_numpy(), strict=True):
        eta, b = intercept + x @ slopes, slopes * x.std(axis=0)
        mean = {"gaussian": eta, "binomial": 1 / (1 + np.exp(-eta)), "poisson": np.exp(eta)}[family]
        ridge = penalty * (1 - l1_ratio) / (y.std() if family == "gaussian" else 1)
        pull, limit = standardised.T @ (y - mean) / len(y) - ridge * b, penalty * l1_ratio
        excess = np.where(b, np.abs(pull - limit * np.sign(b)), np.abs(pull) - limit)
        assert excess.max() < (1e-8 if family == "gaussian" or penalty == 0.05 else 1e-4)


def test_of_twin_columns_the_first_is_selected():
    assert gk.lasso("y ~ x + I(2 * x)", DATA, penalty=0.1).selected == ["x"]


def test_no_penalty_is_the_plain_fit_unless_it_is_separated():
    plain = gk.logit("yes ~ x + z", DATA)
    assert_allclose(gk.lasso("yes ~ x + z", DATA, family="binomial", penalty=0).params, plain.params)
    with pytest.raises(gk.SeparationError, match="penalty above 0"):
        gk.lasso("I(x > 0) ~ x + z", DATA, family="binomial", penalty=0)


def test_a_fold_may_hold_the_only_event():
    assert np.isfinite(gk.lasso("I(t == 3) ~ x + z", DATA, family="binomial").criteria).all(axis=None)


BY_FIRM = [(DATA.firm != firm, DATA.firm == firm) for firm in range(5)]
BY_TIME = [(DATA.t < start, DATA.t.between(start, start + 49)) for start in range(50, 300, 50)]


def mean_error(splits, fit, error=lambda rows, mean: (rows.y - mean) ** 2):
    return pd.concat([error(DATA[test], fit(DATA[train]).predict(DATA[test])) for train, test in splits]).mean()


@pytest.mark.parametrize(("options", "splits"), [({"cluster": "firm"}, BY_FIRM), ({"time": "t", "folds": 5}, BY_TIME)])
def test_cross_validation_is_that_of_fits_to_whole_clusters_or_to_the_past(options, splits):
    formula, shuffled = f"y ~ {TERMS}", DATA.sample(frac=1, random_state=0)
    lasso = gk.lasso(formula, shuffled, **options)
    assert lasso.cv == lasso.criteria.cv.min()
    assert lasso.cv == pytest.approx(mean_error(splits, lambda df: gk.lasso(formula, df, penalty=lasso.penalty)))
    ridge = gk.ridge(formula, shuffled, **options)
    expected = mean_error(splits, lambda df: gk.ridge(formula, df, penalty=ridge.penalty * len(df) / 300))
    assert ridge.cv == pytest.approx(expected)
    expected = mean_error(splits, lambda df: gk.pcr(formula, df, components=2))
    assert gk.pcr(formula, shuffled, **options).cv_rmse[2] ** 2 == pytest.approx(expected)
    logit = gk.lasso(f"yes ~ {TERMS}", shuffled, family="binomial", **options)
    expected = mean_error(
        splits,
        lambda df: gk.lasso(f"yes ~ {TERMS}", df, family="binomial", penalty=logit.penalty),
        lambda rows, p: -2 * np.log(p.where(rows.yes, 1 - p)),
    )
    assert logit.cv == pytest.approx(expected, rel=1e-4)


def test_with_clusters_and_time_a_row_is_predicted_from_the_past_of_other_clusters():
    df = DATA.assign(firm=DATA.t % 2, year=DATA.t // 2)
    fit = gk.lasso("y ~ x + z", df, cluster="firm", panel="firm", time="year", folds=5)
    splits = [(past & (df.firm != firm), later & (df.firm == firm)) for past, later in BY_TIME for firm in (0, 1)]
    assert fit.cv == pytest.approx(mean_error(splits, lambda rows: gk.lasso("y ~ x + z", rows, penalty=fit.penalty)))


def test_ridge_leaves_out_one_cluster_at_a_time():
    one, other = (gk.ridge(f"y ~ {TERMS}", DATA, cluster="firm", penalty=rule) for rule in ("loo", "cv"))
    assert one.loo == pytest.approx(other.cv)


def test_the_trace_draws_the_standardised_path():
    from matplotlib.figure import Figure

    fit = gk.lasso("y ~ x + z", DATA)
    x, y = fit.plot("trace", ax=Figure().subplots()).lines[0].get_data()
    assert_allclose(x, fit.path.index)
    assert_allclose(y, fit.path.x * DATA.x.std() / DATA.y.std())


@pytest.mark.parametrize(
    ("options", "advice"),
    [
        ({"penalty": -1}, "at least 0"),
        ({"penalty": [0.1, 0.2]}, "fit.path"),
        ({"l1_ratio": 2}, "from 0 to 1"),
        ({"family": "gamma"}, "'poisson'"),
        ({"exposure": "w"}, "family='poisson'"),
        ({"penalty": 0.1, "cluster": "firm"}, "penalty='cv'"),
        ({"penalty": 0.1, "folds": 5}, "no effect"),
        ({"cluster": ["firm", "g"]}, "one column"),
    ],
)
def test_a_bad_request_is_refused(options, advice):
    with pytest.raises(gk.GlmkitError, match=advice):
        gk.lasso("y ~ x + z", DATA, **options)
