"""What every result promises, whatever its model, and whether it was fitted or loaded."""

import copy
import inspect
import pickle

import pandas as pd
import pytest
from specimens import SPECIMENS, fitted

import glmkit as gk
from glmkit.errors import NotOffered
from glmkit.results.fit import Fit
from glmkit.results.requirements import Attribute

INTERNALS = {*vars(Fit), *Fit.__dataclass_fields__}


@pytest.fixture(scope="module", params=[(name, state) for name in SPECIMENS for state in ("fitted", "loaded")], ids=str)
def fit(request, tmp_path_factory):
    name, state = request.param
    if state == "fitted":
        return fitted(name)
    path = tmp_path_factory.mktemp("saved") / "fit.json"
    fitted(name).save(path)
    return gk.load(path)


def members(fit):
    """What the result's class and its model's details declare for users, whether or not it suits this fit."""
    owners = (gk.Result, type(fit.details))
    return {name: each for owner in owners for name, each in inspect.getmembers(owner) if hasattr(each, "requirements")}


def methods(fit):
    return {name for name, member in members(fit).items() if not isinstance(member, Attribute)}


def test_dir_lists_readable_attributes_and_no_internals(fit):
    assert type(fit) is gk.Result
    assert {"params", "summary", "predict", "nobs"} <= set(dir(fit))
    for name in dir(fit):
        assert not name.startswith("_") and name not in INTERNALS
        assert getattr(fit, name) is not None


def test_every_public_member_of_the_class_states_its_requirements():
    assert all(hasattr(member, "requirements") for name, member in vars(gk.Result).items() if name[0] != "_")


def test_listed_methods_accept_the_model_and_refuse_an_unknown_keyword(fit):
    for name in methods(fit) & set(dir(fit)):
        method = getattr(fit, name)
        required = [p for p in inspect.signature(method).parameters.values() if p.default is p.empty]
        with pytest.raises(gk.GlmkitError, match="colour_of_sky") as refusal:
            method(*("x" for p in required if p.kind <= p.POSITIONAL_OR_KEYWORD), colour_of_sky=1)
        assert not isinstance(refusal.value, NotOffered), name


def test_listed_methods_that_need_no_argument_run(fit):
    for name in sorted(methods(fit) & set(dir(fit)) - {"plot", "predict"}):
        method = getattr(fit, name)
        if all(p.default is not p.empty for p in inspect.signature(method).parameters.values()):
            try:
                method()
            except gk.GlmkitError as error:
                # A fit of two means alone leaves RESET nothing to add, which only the rows can show.
                assert name == "ovtest" and "saturated" in str(error), f"{name}: {error}"


def test_methods_that_are_left_out_can_be_looked_up_and_refuse(fit):
    for name in methods(fit) - set(dir(fit)):
        method = getattr(fit, name)
        for options in ({}, {"colour_of_sky": 1}):
            with pytest.raises(gk.GlmkitError):
                method(**options)


def test_hasattr_never_raises(fit):
    for name in {*members(fit), "rsquared", "llnull", "alpha", "coef_", "nonsense", "__array__"}:
        assert hasattr(fit, name) == (name in dir(fit) or name in methods(fit)), name
    for name in INTERNALS:
        hasattr(fit, name)


def test_copies_are_the_same_result(fit):
    for twin in (pickle.loads(pickle.dumps(fit)), copy.copy(fit), copy.deepcopy(fit)):
        assert type(twin) is gk.Result
        assert str(twin) == str(fit)
        assert dir(twin) == dir(fit)
        pd.testing.assert_frame_equal(twin.tidy(), fit.tidy())
