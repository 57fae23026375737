"""A saved model comes back the same, and opening one runs nothing that it names."""

import datetime
import json
import os
import re
from contextlib import suppress
from dataclasses import dataclass, replace
from decimal import Decimal
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit  # noqa: F401
from specimens import data_of, fitted

import glmkit as gk
from glmkit import load
from glmkit.estimators.ols import fit_linear
from glmkit.formula.expression import Column, Lag
from glmkit.saving.codec import Decoder, Encoder
from glmkit.saving.files import VERSION, checksum
from glmkit.saving.vocabulary import RECORDS, record
from glmkit.solvers.contract import Linear


def generated(size, seed=0):
    random = np.random.default_rng(seed)
    x, z = random.uniform(1, 9, (2, size))
    data = pd.DataFrame({"x": x, "z": z, "g": random.choice(["a", "b", "消"], size), "k": np.arange(size) % 3})
    data["day"] = pd.date_range("2020-01-01", periods=size)
    data["band"] = pd.cut(z, [0, 5, 10])
    data["quarter"] = pd.PeriodIndex.from_ordinals(data.k + 200, freq="Q")
    data["wave"] = pd.Timestamp("2020-06-01", tz="Europe/Paris") + pd.to_timedelta(data.k, "D")
    return data.assign(y=1 + x + np.sin(z) + random.normal(size=size))


DATA, NEW = generated(90), generated(12, seed=1)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.json"


def assert_same(loaded, fit, new=NEW):
    assert type(loaded) is type(fit)
    assert str(loaded) == str(fit)
    pd.testing.assert_frame_equal(loaded.tidy(), fit.tidy(), check_exact=True)
    pd.testing.assert_frame_equal(loaded.glance(), fit.glance(), check_exact=True)
    np.testing.assert_allclose(loaded.predict(new), fit.predict(new), rtol=1e-13)


def edit(path, old, new):
    """Change the model's text, and make the checksum agree."""
    document = json.loads(path.read_text())
    assert old in json.dumps(document["model"])
    model = json.loads(json.dumps(document["model"]).replace(old, new))
    path.write_text(json.dumps({**document, "model": model, "checksum": checksum(model)}))


@pytest.mark.parametrize(
    "terms",
    [
        "x * g + I(2 * x)",
        "bs(x, 5) + cr(z, 3) + poly(day, 2)",
        "te(cr(x, 3), cc(z, 3)) - 1",
        "center(x) + scale(z) + poly(k, 2, raw=True) + I((x - x.mean()) ** 2)",
        "C(g, Sum) + C(k, Treatment(2)):x",
        "C(g, [[1, 0], [0, 1], [-1, 2]], levels=['b', 'a', '消'])",
        "band + C(quarter)",
        "C(wave) + I(day > day.min()) + C(day.dt.day_of_week)",
        "log(x) + np.where(z > 5, z, 0) + I(g in ['a', 'b']) + x.clip(2, 7) + abs(z - 4) + expit(x)",
        "g.map({'a': 1, 'b': 5, '消': 2}) + pd.cut(x, [0, 4, np.inf]) + I(z > 5).astype(int)",
        "C(g.str.upper().str[:1]) + L(x) + D(z, 2)",
    ],
)
def test_a_loaded_model_prints_and_predicts_the_same(terms, path):
    fit = DATA.regress(f"y ~ {terms}", time="day", freq="D", cluster="k")
    fit.save(path)
    loaded = load(path)
    assert_same(loaded, fit)
    assert loaded.equation() == fit.equation()
    pd.testing.assert_frame_equal(*(model.predict(NEW, interval="prediction") for model in (loaded, fit)))


@pytest.mark.parametrize(
    "value",
    [
        [1, 1.0, True, None, -np.inf, 2**70, "$"],
        {("a", 1): {2, 3}, "$": range(3)},
        (Decimal("0.10"), b"\xff", slice(None, 2)),
        [datetime.date(2020, 1, 2), datetime.time(3, 4), pd.Timedelta("-1 day 1ns"), pd.Period("2020-03", "M")],
        [np.empty((3, 0)), np.array([[np.nan, 1.5]]), np.array([True]), np.arange(2)],
        pd.Series([1.5, np.nan], pd.Index(["a", "b"], name="term"), name="b"),
        pd.DataFrame({"a": [1, 2], "b": ["u", "v"]}, pd.MultiIndex.from_tuples([(1, "x"), (2, "y")])),
    ],
)
def test_plain_values_keep_their_types(value):
    text = json.dumps(Encoder({}).encode(value), allow_nan=False)
    assert repr(Decoder({}).decode(json.loads(text))) == repr(value)


def test_a_file_holds_no_rows(path):
    data, outside = generated(5000), np.arange(5000.0) ** 0.5
    data.regress("y ~ x + g + outside", cluster="day", weights="z").save(path)
    assert path.stat().st_size < 7000 < outside.nbytes
    with pytest.raises(gk.GlmkitError, match="a saved model has none"):
        load(path).predict()


def double(x):
    return 2 * x


def test_a_function_of_the_users_is_passed_to_load(path):
    halve = lambda x: x / 2  # noqa: E731
    fit = DATA.regress("y ~ double(x) + halve(z)")
    fit.save(path)
    with pytest.raises(gk.GlmkitError, match=r"functions=\{'halve': halve\}"):
        load(path, functions=[double])
    assert_same(load(path, functions={"double": double, "halve": halve}), fit)


def test_a_model_of_the_users_is_passed_to_load(path, own_registry):
    @dataclass(frozen=True)
    class Shifted(Linear):
        shift: float

        def mean(self, eta, block):
            return eta + self.shift, 1.0

    class ShiftedResult(gk.Result):
        pass

    def shifted(call):
        fit = fit_linear(call, call.sample())
        return ShiftedResult(replace(fit.estimates, predictor=Shifted(3.0)), fit.details)

    fit = gk.register(shifted)("y ~ x", DATA)
    fit.save(path)
    with pytest.raises(gk.GlmkitError, match="needs ShiftedResult and Shifted"):
        load(path)
    assert_same(load(path, [Shifted, ShiftedResult]), fit)


@pytest.mark.parametrize(
    ("term", "reason"),
    [
        ("x.rank()", "other rows"),
        ("pd.qcut(x, 3)", "other rows"),
        ("I([value**2 for value in x])", "Python code"),
        ("x.apply(lambda value: value + 1)", "a saved model may not"),
    ],
)
def test_what_a_file_cannot_hold_is_refused_with_the_way_out(term, reason, path):
    with pytest.raises(gk.FormulaError, match=f"{reason}.*as a column first"):
        DATA.regress(f"y ~ {term}").save(path)
    assert not list(path.parent.iterdir())


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ('"numpy.log"', '"numpy.save"'),
        ('"numpy.log"', '"eval"'),
        ('"numpy.log"', '"getattr"'),
        ('"numpy.log"', '"own double"'),
        ('"numpy.log"', '"estimates"'),
        ('"name": "clip"', '"name": "to_csv"'),
        ('"name": "clip"', '"name": "apply"'),
        ('"name": "dt"', '"name": "__class__"'),
        ('"$": "column"', '"$": "glmkit.formula.scope.Snippet"'),
        ('"result": "result"', '"result": "pathlib.Path"'),
    ],
)
def test_a_file_can_name_only_the_vocabulary(old, new, path):
    DATA.regress("y ~ log(x) + z.clip(2, 7) + day.dt.month").save(path)
    edit(path, old, new)
    with pytest.raises(gk.GlmkitError, match="a saved model may not use"):
        load(path)


def test_the_text_of_a_loaded_formula_is_never_run(path):
    fit, marker = DATA.regress("y ~ log(x)"), path.with_name("marker")
    fit.save(path)
    edit(path, "log(x)", f"open({marker.as_posix()!r}, 'w')")
    loaded = load(path)
    assert "open(" in str(loaded) and "open(" in loaded.equation()
    np.testing.assert_array_equal(loaded.predict(NEW), fit.predict(NEW))
    assert not marker.exists()


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda text: text[: len(text) // 2], "damaged"),
        (lambda text: "", "damaged"),
        (lambda text: "[" * 100_000, "damaged"),
        (lambda text: '{"a": 1}', "not a file that"),
        (lambda text: text.replace('"nobs": 90', '"nobs": 91'), "damaged or edited"),
        (lambda text: text.replace(f'"version": {VERSION}', '"version": 99'), "newer.*Upgrade"),
    ],
)
def test_a_damaged_or_newer_file_is_a_clear_error(spoil, message, path):
    DATA.regress("y ~ x").save(path)
    path.write_text(spoil(path.read_text()))
    with pytest.raises(gk.GlmkitError, match=f"model.json: .*{message}"):
        load(path)


def test_a_file_may_be_laid_out_again(path):
    fit = DATA.regress("y ~ x")
    fit.save(str(path))
    path.write_text(json.dumps(json.loads(path.read_text()), indent=2, sort_keys=True), newline="\r\n")
    assert_same(load(str(path)), fit)


def test_a_failed_write_leaves_the_old_file(path, monkeypatch):
    def full(descriptor):
        raise OSError(28, "No space left on device")

    DATA.regress("y ~ x").save(path)
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(OSError, match=r"model\.json"):
        DATA.regress("y ~ z").save(path)
    assert load(path).formula == "y ~ x"
    assert list(path.parent.iterdir()) == [path]


@pytest.mark.skipif(os.name != "posix", reason="needs file modes")
def test_a_private_file_stays_private(path):
    path.touch(0o600)
    DATA.regress("y ~ x").save(path)
    assert path.stat().st_mode & 0o777 == 0o600


def test_a_file_holds_no_labels_of_rows_panels_or_clusters(path):
    data = DATA.assign(person=[f"person{i // 9}" for i in range(90)], t=np.arange(90) % 9)
    data.index = [f"row{i}" for i in range(90)]
    data.regress("y ~ L(y) + log(x - 2)", time="t", panel="person", cluster="person").save(path)
    assert not re.search(r"(person|row)\d", path.read_text())


def test_renaming_a_class_and_its_attributes_leaves_the_file_alone(monkeypatch):
    class Delay(NamedTuple):
        periods: int
        what: object

    written = Encoder({}).encode(Lag(Column("x"), 2))
    monkeypatch.setitem(RECORDS, "lag", record(Delay, steps="periods", operand="what"))
    assert Decoder({}).decode(written) == Delay(2, Column("x"))
    assert Encoder({}).encode(Delay(2, Column("x"))) == written


def places(value):
    """Each container within a JSON value, with each of its keys."""
    for key in list(value) if isinstance(value, dict) else range(len(value))[:40]:
        yield value, key
        if isinstance(value[key], dict | list):
            yield from places(value[key])


def spoilt(name, path, random):
    """Write the specimen's file with one value removed or replaced, and with a checksum that agrees."""
    fitted(name).save(path)
    document = json.loads(path.read_text())
    every = list(places(document["model"]["estimates"]))
    container, key = every[random.integers(len(every))]
    arrays = [{"$": "array", "dtype": "float", "shape": shape, "values": [1.0]} for shape in ([1], [1, 1])]
    wrong = [None, "text", 7, [], {"$": "tuple", "items": []}, *arrays]
    if (choice := random.integers(len(wrong) + 2)) < len(wrong):
        container[key] = wrong[choice]
    else:
        del container[key]
    path.write_text(json.dumps({**document, "checksum": checksum(document["model"])}))


@pytest.mark.parametrize("name", ["ols-terms", "nbreg", "mlogit", "nls", "piecewise-continuous", "ridge"])
def test_wrong_contents_are_refused_by_load_and_never_fail_later(name, path):
    random, refused = np.random.default_rng(0), 0
    for _ in range(40):
        spoilt(name, path, random)
        try:
            loaded = load(path)
        except gk.GlmkitError:
            refused += 1
            continue
        new = data_of(name).head()
        for use in (loaded.tidy, loaded.cov_params, loaded.anova, partial(loaded.predict, new, interval="confidence")):
            with suppress(gk.GlmkitError):
                use()
        assert str(loaded)
    assert refused > 20
