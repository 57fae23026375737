"""Every attribute and method of every registered model answers or refuses, and ignores what should not matter."""

import dataclasses
import inspect
import re
from functools import cache

import numpy as np
import pandas as pd
import pytest
from enrolled import CALLS, generated
from numpy.testing import assert_allclose

import glmkit as gk
from glmkit.api.registry import MODELS

pytestmark = pytest.mark.parametrize("model", gk.models())

DATA = generated(0).assign(firm=np.arange(300) // 10, year=np.arange(300) % 4)
NAMES = {"x": "x", "z": "z", "g": "g"}

# These are no figures of the fit, or have tests of their own.
NOT_ASKED = {"estimates", "revised", "save", "plot", "plan", "partition", "passes", "template"}
# This is in the working basis, as `estimates` is. The tests of smf check the covariances that it gives.
NOT_ASKED |= {"alpha_covariances"}
# These state the coefficients, which a base level or an origin defines.
COEFFICIENTS = {"params", "bse", "tvalues", "pvalues", "tidy", "conf_int", "cov_params", "segments", "path"}
COEFFICIENTS |= {"path_params", "augment"}
SERIAL = {"dwatson", "bgodfrey", "diagnose"}


def calls(fit, df, names):
    """The calls that need arguments. Any other public attribute is read, and any other method is called with none."""
    x, z, g = names.values()
    new, slope = df.loc[[3, 7, 11]], "c" if fit.model == "nls" else f"`{z}`"
    at = new[[z, g]].iloc[0].to_dict()
    middle = 0.5 if "yes" in fit.formula else 2.0
    return {
        "predict": lambda: fit.predict(new),
        "predict confidence": lambda: fit.predict(new, interval="confidence"),
        "predict prediction": lambda: fit.predict(new, interval="prediction"),
        "forecast": lambda: fit.forecast(new),
        "test": lambda: fit.test(f"{slope} = 0"),
        "lincom": lambda: fit.lincom(f"2 * {slope}"),
        "nlcom": lambda: fit.nlcom(f"exp({slope})"),
        "check": lambda: fit.check({slope: (0, 1)}),
        "classification rates": lambda: [fit.classification().sensitivity, fit.classification().specificity],
        "margins of numbers": lambda: fit.margins(variables=[x, z]),
        "margins at": lambda: fit.margins(at, variables=x),
        "means by": lambda: fit.means(by=g).sort_values("estimate"),
        "inverse": lambda: fit.inverse(middle, x=x, at=at),
        "control": lambda: fit.control(middle - 1.5, middle + 1.5, x=x, at=at),
    }


def figures(answer):
    """The numbers in an answer. Those that are by row come in the order of the rows' labels."""
    if isinstance(answer, pd.Series | pd.DataFrame):
        frame = pd.DataFrame(answer.sort_index() if len(answer) == len(DATA) else answer)
        return frame.select_dtypes(["number", "bool"]).to_numpy(float).ravel().tolist()
    if dataclasses.is_dataclass(answer):
        return figures([value for name, value in vars(answer).items() if name != "elements"])
    if isinstance(answer, list | tuple | np.ndarray):
        return [figure for part in answer for figure in figures(part)]
    return [float(answer)] if isinstance(answer, int | float | np.number) else []


def asked(fit, name):
    answer = getattr(fit, name)
    return answer() if inspect.ismethod(answer) else answer


def answers(fit, df, names=NAMES, only=None):
    """The figures of each answer, or None where it is refused. Any other exception fails the test."""
    public = [name for name in dir(fit) if not name.startswith("_") and name not in NOT_ASKED]
    # Only the result of stepwise has steps.
    questions = {name: lambda name=name: asked(fit, name) for name in public if name != "steps"}
    answered = {}
    for name, question in (questions | calls(fit, df, names)).items():
        if only is None or name in only:
            try:
                answered[name] = figures(question())
            except gk.GlmkitError:
                answered[name] = None
    return answered


def fitted(model, data, names=NAMES, **more):
    formula, options = CALLS[model]
    if names != NAMES:
        formula = re.sub(r"\b[xzg]\b", lambda match: f"`{names[match[0]]}`", formula)
        options = {option: names.get(value, value) for option, value in options.items()}
    return getattr(gk, model)(formula, data, **options, **more)


@cache
def expected(model):
    return answers(fitted(model, DATA), DATA)


def assert_same(one, other, but=(), rtol=1e-6):
    def same(name):
        if one[name] is None or other[name] is None or len(one[name]) != len(other[name]):
            return one[name] == other[name]
        return np.allclose(one[name], other[name], rtol=rtol, atol=1e-9, equal_nan=True)

    assert one["predict"] and one["tidy"]
    differing = [name for name in one if name not in but and not same(name)]
    assert not differing, " ".join(differing)


def intercepts(model):
    """The answers that a base level or an origin defines."""
    if model == "clogit":
        # Its log odds lack each group's own constant.
        return COEFFICIENTS | {"fittedvalues", "means", "means by", "predict", "predict confidence"}
    cuts = {name for name in expected(model) if name.startswith("cut")}
    return COEFFICIENTS | cuts | ({"glance"} if cuts else set())


def test_every_question_is_answered_or_refused(model, tmp_path):
    fit = fitted(model, DATA)
    assert all(expected(model)[name] for name in ("params", "predict", "margins", "means", "glance"))
    fit.save(tmp_path / "model.json")
    loaded = answers(gk.load(tmp_path / "model.json"), DATA)
    assert_same(
        {name: answer for name, answer in loaded.items() if answer and name in expected(model)}, expected(model)
    )


@pytest.mark.parametrize("formula", ["{} ~ 1", "{} ~ 0 + g", "{} ~ x + I(2 * x) + g * C(year == 0)"])
def test_an_unusual_design_is_answered_or_refused(model, formula):
    usual, options = CALLS[model]
    try:
        other_parts = {"iv": " | z ~ w", "mixed": " + (1 | firm)"}.get(model, "")
        fit = getattr(gk, model)(formula.format(usual.split()[0]) + other_parts, DATA, **options)
    except gk.GlmkitError:
        assert model in ("nls", "piecewise", "ridge", "pcr", "lasso", "clogit"), (
            "only these need a parameter or a regressor"
        )
    else:
        assert answers(fit, DATA)["predict"]


def test_row_order(model):
    shuffled = DATA.sample(frac=1, random_state=0)
    assert_same(answers(fitted(model, shuffled), shuffled), expected(model), but=SERIAL)


def test_row_order_and_base_level_under_two_way_clusters(model):
    if "vce" not in MODELS[model].options:
        pytest.skip("has no standard errors")
    if model == "clogit":
        pytest.skip("its clusters must hold whole groups")
    if model == "mixed":
        pytest.skip("its clusters must hold whole groups")
    changed = DATA.assign(g=DATA.g.replace("a", "d")).sample(frac=1, random_state=0)
    one, other = (
        fitted(model, df, cluster=["year", "firm"]).bse.filter(regex="[xz]$|^[bc]$") for df in (DATA, changed)
    )
    assert_allclose(one, other, rtol=1e-6)


def test_base_level(model):
    changed = DATA.assign(g=pd.Categorical(DATA.g, ["c", "a", "b"]))
    if model in ("ridge", "pcr", "lasso"):
        pytest.skip("shrinks each level towards the base")
    by_column = {"margins", "vif", "beta", "relative_spreads", "diagnose"}
    assert_same(answers(fitted(model, changed), changed), expected(model), but=intercepts(model) | by_column)


@pytest.mark.parametrize(("column", "origin"), [("z", 1e6), ("x", 20.0)])
def test_origin(model, column, origin):
    changed = DATA.assign(**{column: DATA[column] + origin})
    along_x = {"inverse", "control", "breakpoints", "breakpoints_conf_int", "ssr_profile"} if column == "x" else set()
    # The Wald test of a curve covers its constant too.
    moved = intercepts(model) | along_x | ({"wald_chi2", "glance"} if model == "nls" else set())
    assert_same(answers(fitted(model, changed), changed), expected(model), but=moved, rtol=1e-5)


def test_the_scale_of_survey_weights(model):
    if model == "mixed":
        pytest.skip("refuses them, since a survey needs a weight for each level")
    frames = DATA, DATA.assign(w=DATA.w * 5000.0)
    one, other = (answers(fitted(model, df, weights="w", weight_type="probability"), df) for df in frames)
    # As in Stata, the pseudolikelihood, a GLM's dispersion and the counts of a classification are weighted sums.
    totals = {"sum_of_weights", "llf", "llnull", "llr", "llr_pvalue", "aic", "bic", "deviance", "null_deviance"}
    totals |= {"pearson_chi2", "chibar2", "chibar2_pvalue", "resid_pearson", "resid_deviance", "augment", "glance"}
    assert_same(one, other, but=totals | {"classification"} | ({"scale"} if "family" in one else set()))


@pytest.mark.parametrize("names", [("年份", "segment1", "unit price"), ("estimate", "weights", "term")], ids=" ".join)
def test_column_names(model, names):
    names = dict(zip(NAMES, names, strict=True))
    changed = DATA.rename(columns=names)
    assert_same(answers(fitted(model, changed, names), changed, names), expected(model))


@pytest.mark.parametrize("library", ["polars", "pyarrow"])
def test_the_kind_of_frame(model, library):
    module, columns = pytest.importorskip(library), DATA.to_dict("list")
    frame = module.DataFrame(columns) if library == "polars" else module.table(columns)
    assert_same(answers(fitted(model, frame), DATA), expected(model))


def test_partitions(model):
    frame = pytest.importorskip("dask.dataframe").from_pandas(DATA, 2)
    try:
        fit = fitted(model, frame)
    except gk.GlmkitError as error:
        assert "Dask" in str(error) or "memory" in str(error)
    else:
        assert_same(answers(fit, DATA, only={"tidy", "glance", "predict", "margins"}), expected(model))
