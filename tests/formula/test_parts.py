"""The parts of a formula."""

import re

import numpy as np
import pandas as pd
import pytest

import glmkit as gk
from glmkit.api.registry import specify
from glmkit.errors import FormulaError
from glmkit.formula.parts import Effect, FormulaParts, RandomTerm, split

DATA = pd.DataFrame(np.random.default_rng(0).normal(size=(40, 5)), columns=list("yxzdt")).assign(
    g=np.arange(40) % 4, a=lambda d: d.x > 0, b=lambda d: d.z > 0
)


def test_effects_and_instruments():
    effects = Effect(("a",)), Effect(("a", "b"), ("t", "u")), Effect(("I(k | m)",))
    assert split("y ~ x | a + a:b[t, u] + I(k | m) | p + q ~ z") == FormulaParts("y ~ x", effects, "p + q", "z")
    assert split("y ~ 1 | `a | b`[log(t)]").effects[0].name == "a | b[log(t)]"


def test_random_terms():
    parts = split("y ~ (1 + x || g) + x + (1 | a/b:c) - 1")
    assert parts.main == "y ~ 1 + x - 1"
    assert parts.random == (RandomTerm("1 + x", ("g",), False), RandomTerm("1", ("a",)), RandomTerm("1", tuple("abc")))


@pytest.mark.parametrize(
    "right",
    ["I(a | b)", "f (a | b)", "`a|b`", "Q('a|b')", "x[a | b]", "{k} + (a | b)", "x if a | b else z", "x == (a | b)"],
)
def test_a_bar_inside_a_variable_separates_nothing(right):
    assert split(f"y ~ {right}") == FormulaParts(f"y ~ {right}")


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("y ~ x (d = z t)", "'y ~ x | d ~ z + t'"),
        ("y ~ x + [d ~ z]", "'y ~ x | d ~ z'"),
        ("y ~ x | (d ~ z)", "'y ~ x | d ~ z'"),
        ("y ~ x | g^a", "write g:a"),
        ("y ~ i(g, x, ref=2)", "'y ~ C(g, Treatment(2)):x'"),
        ("y ~ x | g[[t]]", "Write g[t]"),
        ("y ~ x | g | a", "too many parts"),
        ("y ~ x | d ~ z | g", "instruments last"),
        ("y ~ x |", "nothing on one side"),
        ("y ~ x > 1 | z > 1", "I((x > 1) | (z > 1))"),
        ("y ~ x | g[t]", "ridge takes no absorbed effects (| g[t])"),
        ("y ~ x | d ~ z", "ridge takes no instruments (| d ~ z)"),
        ("y ~ x + (x || g)", "ridge takes no random effects (x || g)"),
    ],
)
def test_refusals(formula, message):
    with pytest.raises(FormulaError, match=re.escape(message)):
        gk.ridge(formula, DATA)


def test_a_part_is_refused_although_the_model_gives_its_own_formula():
    with pytest.raises(FormulaError, match="random effects"):
        specify("y ~ x + (1 | g) | d ~ z", DATA, {}).sample("y ~ x + d", takes=["instruments"])


def test_a_dot_leaves_out_the_other_parts():
    call = specify("y ~ . + (1 | a) | g:b[t] | d ~ log(z)", DATA, {})
    assert call.response_code(call.formula) == "y"
    assert call.sample(takes=["effects", "instruments", "random"]).rows.info.names == ("Intercept", "x")
