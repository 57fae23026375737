"""Generated formulas give patsy's columns, under patsy's names, on the sample and on new data."""

import numpy as np
import pandas as pd
import patsy
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import glmkit as gk
from glmkit.api.registry import specify
from glmkit.data.sources import source_of
from glmkit.formula.terms import parse

SEEDED = {"derandomize": True, "database": None, "deadline": None}
NUMBERS = [
    *["x", "z", "k", "np.log(x)", "I(x ** 2)", "I(x * z - 1)", "I(k & 1)", "Q('z')", "np.where(z > 0, x, k)"],
    *["center(x)", "standardize(z, ddof=1)", "center(np.sqrt(x))", "np.column_stack([x, z])", "bs(x, df=4)"],
    *["bs(z, knots=[-1] + [1], degree=1)", "bs(x, df=1, degree=1)", "cr(x, df=3)", "cc(z, df=3)"],
    *["cr(z, df=3, constraints='center')", "te(cr(x, df=3), cc(z, df=2))"],
]
FACTORS = [
    *["g", "many", "b", "ranked", "C(k)", "I(z > 0)", "C(k // 2)", "I((x > 2) & (z < 0))", "I(g == 'a')"],
    *["C(g, Treatment('b'))", "C(k, Treatment(reference=2))", "C(g, levels=['c', 'a', 'b'])", "C(many, Sum)"],
    *["C(g, Sum('a'))", "C(k, Poly)", "C(many, Helmert)", "C(k, Diff)", "C(g, [[1], [2], [4]])"],
]


def generate(rows):
    rng = np.random.default_rng(rows)
    frame = pd.DataFrame({"y": rng.normal(size=rows), "x": rng.uniform(1, 5, rows), "z": rng.normal(size=rows)})
    return frame.assign(
        k=rng.integers(0, 4, rows),
        g=rng.choice(list("abc"), rows),
        many=rng.choice(list("pqrstu"), rows),
        b=rng.random(rows) > 0.5,
        ranked=pd.Categorical(rng.choice(["low", "high"], rows), ["low", "high"], ordered=True),
    )


def right_sides(variables, operators, most):
    def combine(inner):
        pair = st.tuples(inner, st.sampled_from(operators), inner)
        power = st.tuples(inner, inner, st.integers(1, 3))
        return (
            pair.map(" ".join)
            | pair.map(lambda p: "({} {} {})".format(*p))
            | power.map(lambda p: "({} + {})**{}".format(*p))
        )

    return st.recursive(st.sampled_from(variables), combine, max_leaves=most)


def matrix(rows):
    return rows.raw().collect(lambda block: block.matrix(), "a test").T


@settings(max_examples=600, **SEEDED)
@given(right_sides([*"abcde", *"abcde", "0", "1", "-1", "-0", "+a"], "+++-*:/", 10))
def test_terms_expand_as_in_patsy(right):
    try:
        theirs = patsy.ModelDesc.from_formula(f"y ~ {right}").rhs_termlist
    except patsy.PatsyError:
        with pytest.raises(gk.FormulaError):
            parse(f"y ~ {right}")
        return
    try:
        assert parse(f"y ~ {right}").terms == tuple(tuple(factor.code for factor in term.factors) for term in theirs)
    except gk.FormulaError as error:
        # patsy passes over these, where the user meant something.
        assert any(words in str(error) for words in ("takes no power", "with itself", "not among the terms"))


# A large design keeps its factors as codes, where a small one writes them out.
@pytest.mark.parametrize(("rows", "examples"), [(80, 120), (1500, 40)])
def test_columns_are_patsys(rows, examples):
    frame = generate(rows)
    new = frame.iloc[5:25]
    variables = st.sampled_from(NUMBERS) | st.sampled_from(FACTORS)
    term = st.tuples(st.sampled_from(":*/"), st.lists(variables, min_size=1, max_size=3, unique=True)).map(
        lambda t: t[0].join(t[1])
    )

    @settings(max_examples=examples, **SEEDED)
    @given(st.lists(term, min_size=1, max_size=3), st.sampled_from(["", " - 1"]))
    def check(terms, intercept):
        formula = f"y ~ {' + '.join(terms)}{intercept}"
        _, theirs = patsy.dmatrices(formula, frame)
        sample = specify(formula, frame, {}).sample()
        assert list(sample.rows.info.names) == theirs.design_info.column_names
        np.testing.assert_allclose(matrix(sample.rows), theirs, atol=1e-10)
        again = sample.design.rows(sample.design.tables(source_of(new)))
        np.testing.assert_allclose(matrix(again), theirs[5:25], atol=1e-10)

    check()
