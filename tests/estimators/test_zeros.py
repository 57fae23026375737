"""zip, zinb and hurdle. The recorded figures are from zeroinfl and hurdle of R's pscl 1.5.9, with reltol = 1e-15."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import optimize, special, stats

import glmkit as gk
from glmkit.solvers import likelihood

VOTERS = gk.datasets.load("election")

# The coefficients and any alpha; the standard errors; the log likelihood and two means; the null's likelihood.
PSCL = {
    ("zip", None): (
        [0.8097810008, 0.0127763681, 0.008080572846, -0.2919640593, -0.03155520898],
        [0.08113384828, 0.00102492364, 0.01080743166, 0.2946651312, 0.006591638492],
        [-2094.135306, 2.941801632, 2.144894068],
        -2172.312366,
    ),
    ("hurdle", "poisson"): (
        [0.8071744452, 0.01279991572, 0.008397960818, 0.08984882853, 0.03375231405],
        [0.08130298765, 0.001027679871, 0.01081671328, 0.272238676, 0.006194811555],
        [-2094.094607, 2.943791583, 2.151162361],
        -2172.187748,
    ),
    ("zinb", None): (
        [0.8040124736, 0.01285158533, 0.008190098626, -0.3054339196, -0.03148537842, 0.01069981998],
        [0.08378097367, 0.001061469569, 0.0111014397, 0.2977007264, 0.006641758265],
        [-2093.882133, 2.939971251, 2.144019002],
        None,  # pscl does not converge
    ),
    ("hurdle", "negative_binomial"): (
        [0.8012583292, 0.01287453052, 0.008552044292, 0.08984882853, 0.03375231405, 0.01058845938],
        [0.08399346859, 0.001064184926, 0.01111368217, 0.272238676, 0.006194811555],
        [-2093.846538, 2.94208302, 2.149695434],
        -2160.41789,
    ),
}


def counts(seed, rows=400, inflation=0.3, alpha=0.5):
    random = np.random.default_rng(seed)
    df = pd.DataFrame({"x": random.normal(size=rows), "g": random.choice(list("abc"), rows), "t": 2.0})
    mean = np.exp(1 + df.x / 2) * random.gamma(1 / alpha, alpha, rows)
    return df.assign(y=random.poisson(mean) * (random.random(rows) > inflation))


@pytest.mark.parametrize(("model", "family"), PSCL)
def test_the_fit_is_that_of_pscl(model, family):
    estimates, errors, others, llnull = PSCL[model, family]
    options = {"zero": "age"} | ({"family": family} if family else {})
    fit = VOTERS.regress("news ~ age + education", model, **options)
    assert_allclose([*fit.params, getattr(fit, "alpha", 0)][: len(estimates)], estimates, rtol=2e-4)
    # pscl's Hessian is numerical.
    assert_allclose(fit.bse, errors, rtol=2e-3)
    assert_allclose([fit.llf, *fit.predict(VOTERS.head(2))], others, rtol=1e-6)
    assert_allclose(fit.llnull, llnull or VOTERS.regress("news ~ 1", model, **options).llf)
    assert (fit.df_model, fit.n_zeros) == (2, (VOTERS.news == 0).sum())


@pytest.mark.parametrize("model", [gk.zip, gk.zinb, gk.hurdle])
def test_exposure_enters_the_count_equation_alone(model):
    df = counts(0)
    fit = model("y ~ x", df, zero="x", exposure="t")
    assert_allclose(fit.params, model("y ~ x", df, zero="x").params - [np.log(2), 0, 0, 0])
    assert fit.predict({"x": [1.0], "t": [0.0]}).tolist() == [0]


def test_without_overdispersion_zinb_is_zip():
    df = counts(0).assign(y=lambda df: np.where(df.y > 0, 4 + df.y % 2, 0))
    fit = gk.zinb("y ~ x", df, vce="robust")
    assert fit.alpha == 0 and "(boundary)" in repr(fit)
    assert_allclose(fit.tidy(), gk.zip("y ~ x", df, vce="robust").tidy(), rtol=1e-6)


@pytest.mark.parametrize(("model", "plain"), [(gk.zip, gk.poisson), (gk.zinb, gk.nbreg)])
def test_without_excess_zeros_the_fit_is_the_plain_one(model, plain, tmp_path):
    df = counts(0, inflation=0).assign(y=lambda df: df.y + (df.index % 40 > 0))
    fit, expected = model("y ~ x", df), plain("y ~ x", df)
    assert fit.params["zero"].isna().all() and "boundary of 0" in fit.notes[0]
    assert_allclose(fit.tidy().loc["count"], expected.tidy(), rtol=1e-6)
    assert_allclose(fit.margins(), expected.margins(), rtol=1e-5)
    fit.save(tmp_path / "model.json")
    assert_allclose(gk.load(tmp_path / "model.json").predict(df), expected.predict())


def test_a_level_without_excess_zeros_has_the_limit_as_its_fit():
    df = counts(1, alpha=1e-6).query("y > 0 or g != 'b'")
    fit = gk.zip("y ~ x", df, zero="g")

    def loss(p):
        share = special.expit(p[2] + p[3] * (df.g == "c")) * (df.g != "b")
        return -np.log(share * (df.y == 0) + (1 - share) * stats.poisson.pmf(df.y, np.exp(p[0] + p[1] * df.x))).sum()

    peer = optimize.minimize(loss, [1, 0.5, -1, 0])
    assert fit.omitted == [("zero", "g[T.b]")] and "g[T.b]" in fit.notes[0]
    assert_allclose([fit.llf, *fit.params.dropna()], [-peer.fun, *peer.x], atol=1e-4)


def test_the_higher_of_rival_maxima_is_found():
    """The excess zeros are at both ends of x, so the zero equation can rise or fall."""
    df = counts(2, inflation=0, alpha=1e-6).assign(z=np.linspace(-1, 1, 400))
    df["y"] = (df.y + 1) * ~(((df.z < -0.95) & (df.index != 2)) | ((df.z > 0.6) & (df.index % 5 == 0)))

    def loss(p):
        logit, count = p[2] + p[3] * df.z.to_numpy(), stats.poisson.logpmf(df.y, np.exp(p[0] + p[1] * df.x.to_numpy()))
        return -np.sum(np.where(df.y > 0, count, np.logaddexp(logit, count)) + special.log_expit(-logit))

    maxima = [-optimize.minimize(loss, [1, 0.5, *start]).fun for start in ([-3, 1], [-40, -43])]
    assert abs(maxima[0] - maxima[1]) > 0.1
    assert_allclose(gk.zip("y ~ x", df, zero="z").llf, max(maxima))


def test_the_pilot_gives_only_a_start(monkeypatch):
    df = counts(3, rows=27_000)
    fit = gk.zinb("y ~ x", df, zero="g")
    monkeypatch.setattr(likelihood, "_PILOT_ROWS", 10**6)
    whole = gk.zinb("y ~ x", df, zero="g")
    assert_allclose([*fit.params, *fit.bse, fit.llnull], [*whole.params, *whole.bse, whole.llnull], rtol=1e-7)


def test_a_constraint_of_zero_leaves_a_term_out():
    df = counts(0)
    fit, smaller = gk.zinb("y ~ x", df, zero="x", constraints="[zero]x = 0"), gk.zinb("y ~ x", df)
    assert_allclose([fit.llf, fit.alpha, *fit.bse[:3]], [smaller.llf, smaller.alpha, *smaller.bse])


@pytest.mark.parametrize(
    ("model", "formula", "options", "message"),
    [
        (gk.zip, "I(y / 2) ~ x", {}, "not a whole number"),
        (gk.zip, "I(y - 1) ~ x", {}, "out of range"),
        (gk.zinb, "I(y > 0) ~ x", {}, "Use logit"),
        (gk.zip, "y ~ x", {"zero": "0"}, "no coefficient"),
        (gk.zip, "I(y * (g != 'b')) ~ g", {}, r"g\[T.b\] in the count equation"),
        (gk.hurdle, "I(y + 1) ~ x", {}, "never 0"),
        (gk.hurdle, "y ~ x", {"family": "gamma"}, "negative_binomial"),
        (gk.hurdle, "y ~ x", {"zero": "I(y - 0.5)"}, "in the zero equation"),
    ],
)
def test_what_has_no_fit_is_refused(model, formula, options, message):
    with pytest.raises(gk.GlmkitError, match=message):
        model(formula, counts(0), **options)


@pytest.mark.parametrize("seed", [2, 9])
def test_a_step_that_singles_out_a_few_zeros_is_set_aside(seed):
    df = counts(seed, inflation=0.15, alpha=1).assign(z=np.linspace(0, 1, 400))
    df.loc[397:, "y"] = 0
    fit = gk.zinb("y ~ x", df, zero="z")
    assert "set aside" in fit.notes[-1] and fit.params.abs().max() < 20


def test_renaming_the_levels_of_params_does_not_reach_a_later_call():
    fit = gk.zip("visits ~ diseases", gk.datasets.load("visits"))
    names, params = list(fit.params.index.names), fit.params
    params.index.names = ["first", "second"]
    assert list(fit.params.index.names) == [level.name for level in fit.params.index.levels] == names
