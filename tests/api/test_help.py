"""What `help()`, Jupyter and an editor show."""

import doctest
import pydoc
import re
import runpy
from pathlib import Path

import jedi
import pytest

import glmkit as gk

ROOT = Path(__file__).parents[2]


@pytest.mark.parametrize("name", gk.models())
def test_the_help_of_a_model_has_a_signature_each_of_its_options_and_an_example(name):
    function = getattr(gk, name)
    text = pydoc.render_doc(function, renderer=pydoc.plaintext)
    assert re.search(rf"{name}\(\s*formula", text)
    assert ">>> " in function.__doc__
    for option in function.model.options:
        assert re.search(rf"\b{option}\b", function.__doc__), option


def test_the_help_of_a_model_leaves_out_the_options_that_it_refuses():
    assert "cluster" in gk.logit.__doc__
    assert "bootstrap" not in gk.ridge.__doc__


def test_the_accessor_shows_the_shared_options_and_the_routes(mixed):
    assert all(word in mixed.regress.__doc__ for word in ("cluster", "weight_type", "piecewise", "family="))


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ("gk.logit('y ~ x', df, ", {"event=", "firth=", "cluster="}),
        ("gk.ols('y ~ x', df).", {"rsquared", "params", "margins"}),
        ("gk.piecewise('y ~ x', df).", {"breakpoints", "break_test"}),
        ("gk.regress('y ~ x', df).", {"rsquared", "alpha"}),
        ("gk.ols('y ~ x', df).predict(", {"interval=", "kind="}),
    ],
)
def test_an_editor_completes_without_running_anything(code, expected):
    project = jedi.Project(ROOT)
    script = jedi.Script(f"import glmkit as gk\n{code}", project=project, environment=jedi.InterpreterEnvironment())
    assert expected <= {completion.name for completion in script.complete()}


def test_the_stub_that_editors_read_is_up_to_date():
    pytest.importorskip("ruff")
    tool = runpy.run_path(str(ROOT / "tools" / "signatures.py"))
    # Layout and the spelling of types depend on the versions of Python and ruff, so only names are compared.
    names = re.compile(r"(?:def|class) (\w+)|(\w+): ")
    written, current = (ROOT / "glmkit" / "signatures.pyi").read_text("utf-8"), tool["stub"]()
    assert set(names.findall(written)) == set(names.findall(current)), "Run python tools/signatures.py."


@pytest.mark.parametrize("name", gk.models())
def test_the_example_of_a_model_gives_what_it_shows(name):
    example = doctest.DocTestParser().get_doctest(getattr(gk, name).__doc__, {}, name, None, None)
    assert doctest.DocTestRunner().run(example).failed == 0
