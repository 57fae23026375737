"""A sound formula gives a fit that prints and predicts. Any other, and any near miss, does so or is refused."""

import re

import numpy as np
import pandas as pd
from hypothesis import example, given, settings
from hypothesis import strategies as st

import glmkit as gk

SEEDED = settings(max_examples=500, derandomize=True, database=None, deadline=None)
RNG = np.random.default_rng(0)
FRAME = pd.DataFrame(
    {
        "y": RNG.normal(size=40),
        "x": RNG.uniform(1, 5, 40),
        "unit price": np.where(np.arange(40) % 7, RNG.normal(size=40), np.nan),
        "收入": RNG.integers(0, 3, 40).astype("int8"),
        "g": RNG.choice(["a", "b", None], 40),
        "c": pd.Categorical(RNG.choice(["lo", "hi"], 40), ["lo", "hi", "unused"], ordered=True),
        "b": pd.array(RNG.choice([True, False, None], 40), "boolean"),
        "day": pd.date_range("2020", periods=40, freq="MS"),
        "five": 5,
    }
)
COLUMNS = ["x", "`unit price`", "收入", "g", "c", "b", "day", "five", "y"]
CONSTANTS = ["0", "1", "2", "-1", "0.5", "1e308", "'a'", "None", "True", "[1, 2]", "[]", "nope", "np", "Sum"]
CALLS = [
    *["I({})", "C({})", "L({})", "D({})", "log({})", "exp({})", "sqrt({})", "center({})", "standardize({})", "Q({})"],
    *["L({}, {})", "D({}, {})", "C({}, {})", "C({}, Treatment({}))", "C({}, levels={})", "poly({}, {})", "poly({}, 2)"],
    *["poly({}, 2, raw=True)", "bs({}, 4)", "bs({}, knots={})", "cr({}, 3)", "te({}, {})", "np.where({}, {}, {})"],
    *[
        "{}.mean()",
        "{}.quantile({})",
        "{}.fillna({})",
        "{}.rank()",
        "{}.cat.codes",
        "{}[{}]",
        "max({}, {})",
        "I(not {})",
    ],
    *[f"I({{}} {operator} {{}})" for operator in ["+", "-", "*", "/", "^", "//", "%", ">", "==", "&", "|", "in"]],
]
SOUND_CALLS = ["I({} + {})", "I({} * {})", "I({}^2)", "center({})", "np.tanh({})", "log(1 + abs({}))"]
STRAYS = [*"~+-*/:^()[]{}`'\".,=|#\\ \n\x00", "**", "L", "C(", "%in%", "\uff08", "1"]


def filled(templates, inner):
    return st.builds(str.format, st.sampled_from(templates), inner, inner | st.sampled_from(CONSTANTS), inner)


variables = st.recursive(st.sampled_from(COLUMNS), lambda inner: filled(CALLS, inner), max_leaves=8)
right_sides = st.recursive(
    variables | st.sampled_from([".", "0", "1"]),
    lambda inner: filled(["{} + {}", "{} - {}", "{}:{}", "{} * {}", "{} / {}", "({} + {})^2"], inner),
    max_leaves=4,
)
formulas = st.builds("{} ~ {}".format, st.just("y") | variables, filled(["{}"], variables) | right_sides)


@st.composite
def near_misses(draw):
    text = draw(formulas)
    at = draw(st.integers(0, len(text)))
    return text[:at] + draw(st.sampled_from(["", *STRAYS])) + text[at + draw(st.integers(0, 2)) :]


def is_fitted(formula, **options):
    """Whether the formula is fitted. If so, the fit must print and predict."""
    try:
        fit = gk.ols(formula, FRAME, **options)
    except gk.GlmkitError:
        return False
    assert np.isfinite(fit.params.dropna()).all()
    assert "Coefficient" in str(fit)
    assert fit.equation()
    try:
        predictions = fit.predict(FRAME)
    except gk.GlmkitError as error:
        assert re.search("other rows|level", str(error)), formula
    else:
        used = fit.sample
        np.testing.assert_allclose(predictions[used], fit.fittedvalues[used], atol=1e-6 * fit.tss**0.5)
    return True


def share_fitted(texts, options):
    fitted = []

    @SEEDED
    @given(texts, st.sampled_from(options))
    @example("y ~ poly(x, 1)", {})
    def attempt(formula, chosen):
        fitted.append(is_fitted(formula, **chosen))

    attempt()
    return np.mean(fitted)


def test_a_formula_fits_or_is_refused():
    assert share_fitted(formulas, [{}, {}, {"time": "day"}, {"panel": "g"}, {"subset": "x > 2"}]) > 0.2


def test_a_near_miss_fits_or_is_refused():
    assert share_fitted(near_misses(), [{}]) > 0.03


numbers = st.recursive(
    st.sampled_from(["x", "`unit price`", "收入"]),
    lambda inner: st.builds(str.format, st.sampled_from(SOUND_CALLS), inner, inner),
    max_leaves=3,
)
sound_terms = numbers | st.sampled_from(["g", "c", "b", "day", "C(收入)", "poly(x, 2)", "bs(x, 4)", "L(x)", "g:x"])


@settings(SEEDED, max_examples=150)
@given(st.lists(sound_terms, min_size=1, max_size=3))
def test_a_sound_formula_is_never_refused(terms):
    assert is_fitted("y ~ " + " + ".join(terms))
