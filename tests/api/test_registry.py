"""The three ways to call a model, and a model of the user's own."""

import inspect
import pydoc
import subprocess
import sys

import numpy as np
import pytest

import glmkit as gk
from glmkit.estimators.ols import fit_linear


def test_every_way_to_call_a_model_gives_the_same_fit(mixed):
    fits = [
        gk.ols("y ~ x", mixed),
        gk.regress("y ~ x", mixed),
        gk.regress("y ~ x", mixed.to_dict("list"), model="ols"),
        mixed.regress("y ~ x"),
        mixed.regress.ols("y ~ x"),
        mixed.pipe((gk.ols, "data"), "y ~ x"),
    ]
    assert len({str(fit) for fit in fits}) == 1


@pytest.mark.parametrize("name", gk.models())
def test_a_model_completes_with_a_signature_and_a_docstring(mixed, name):
    function, method = getattr(gk, name), getattr(mixed.regress, name)
    assert name in dir(gk)
    assert name in dir(mixed.regress)
    formula, data, *options = inspect.signature(function).parameters
    assert (formula, data) == ("formula", "data")
    assert list(inspect.signature(method).parameters) == [formula, *options]
    assert method.__doc__ == function.__doc__
    with pytest.raises(gk.GlmkitError, match=r"has no option subsett=\. Did you mean 'subset'"):
        method("y ~ x", subsett="b")


def test_an_unknown_model_lists_the_known_ones(mixed):
    assert not hasattr(mixed.regress, "olss")
    for call in (lambda: mixed.regress("y ~ x", model="olss"), lambda: mixed.regress.olss):
        with pytest.raises(gk.GlmkitError, match=r"Did you mean 'ols'\? The models are .*ridge"):
            call()


def test_another_models_option_names_that_model(mixed):
    with pytest.raises(gk.GlmkitError, match="belongs to lasso and ridge"):
        mixed.regress("y ~ x", penalty=1)


def test_swapped_arguments_are_refused(mixed):
    with pytest.raises(gk.FormulaError, match="formula comes first"):
        gk.regress(mixed, "y ~ x")


def test_a_numeric_0_or_1_stays_ols_with_a_note(mixed):
    fit = mixed.astype({"b": int}).regress("b ~ x")
    assert fit.model == "ols"
    assert "logit" in fit.notes[0]


def test_a_users_model_gets_the_calls_and_the_shared_options(mixed, own_registry):
    @gk.register(refuses=("weights",))
    def trimmed(call, ceiling):
        sample = call.sample()
        return fit_linear(call, sample.restricted(sample.rows.where(lambda block: block.y < ceiling), "Trimmed."))

    expected = mixed.regress("y ~ x", subset="y < 6", cluster="k")
    for fit in (
        gk.trimmed("y ~ x", mixed, ceiling=6, cluster="k"),
        mixed.regress.trimmed("y ~ x", ceiling=6, cluster="k"),
        mixed.regress("y ~ x", model="trimmed", ceiling=6, cluster="k"),
    ):
        assert (fit.model, fit.notes) == ("trimmed", ["Trimmed."])
        np.testing.assert_allclose(fit.tidy(), expected.tidy())
    with pytest.raises(gk.GlmkitError, match="needs the option ceiling="):
        mixed.regress.trimmed("y ~ x")
    with pytest.raises(gk.GlmkitError, match="no option weights="):
        mixed.regress.trimmed("y ~ x", ceiling=6, weights="x")


@pytest.mark.parametrize(
    ("estimator", "name", "advice"),
    [
        (lambda call: None, "ols", "glmkit's own"),
        (lambda call: None, None, "Pass name="),
        (lambda call, **options: None, "loose", "none is ignored"),
    ],
)
def test_a_model_that_would_confuse_is_not_registered(own_registry, estimator, name, advice):
    with pytest.raises(gk.GlmkitError, match=advice):
        gk.register(estimator, name=name)


def test_the_worked_example_prints_without_the_slow_or_optional_packages():
    code = "import runpy, sys; runpy.run_module('glmkit', run_name='__main__'); print(*sys.modules)"
    output = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert "L(CS) |" in output
    assert not {"dask", "matplotlib", "scipy.stats", "statsmodels"} & set(output.split())


def test_help_shows_plain_signatures_the_options_that_apply_and_the_routes(mixed):
    logit = pydoc.render_doc(gk.logit, renderer=pydoc.plaintext)
    assert "logit(formula,data,*,event=None,firth=False," in "".join(logit.split())
    assert "the response has two labels" in logit
    assert not any(text in logit for text in ("numpy.", "collections.", "glmkit.results", "penalty"))
    assert "vce" not in inspect.signature(gk.ridge).parameters
    assert str(inspect.signature(mixed.regress)).startswith("(formula, model=None, *, vce=None, cluster=None,")
    assert "family= is given" in inspect.getdoc(mixed.regress)
