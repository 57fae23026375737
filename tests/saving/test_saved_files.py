"""Files of every model and version still open.

`PYTHONPATH=tests python tests/saving/test_saved_files.py` records those that are lacking.
"""

import json
import re
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from specimens import SPECIMENS, data_of, fitted

import glmkit as gk
from glmkit.saving.files import VERSION
from glmkit.saving.values import KINDS
from glmkit.saving.vocabulary import ATTRIBUTES, FUNCTIONS, METHODS, RECORDS, RESULTS, whole_record

SAVED = Path(__file__).parents[1] / "saved"
CURRENT = SAVED / str(VERSION)
FILES = sorted(SAVED.glob("*/models/*.json"))
# What version 1 has, and the migration replaces.
KINDS_OF_RESULT = ["linear", "generalised", "multinomial", "nonlinear", "piecewise", "ridge", "pcr"]
MIGRATED = {"estimates.title", "estimates.names", *(f"{kind} result" for kind in KINDS_OF_RESULT)}


def vocabulary():
    fields = [f"{tag}.{field}" for tag, record in RECORDS.items() for field in record.attributes]
    names = {"kinds": KINDS, "results": RESULTS, "records": RECORDS, "fields": fields, "functions": FUNCTIONS}
    return {kind: sorted(found) for kind, found in (names | {"methods": METHODS, "attributes": ATTRIBUTES}).items()}


def figures(fit, name):
    """What a fit says without its rows. Wording is left out, since it may improve."""
    data = data_of(name)
    new = data.iloc[:4] if fit.estimates.design.has_lags else data.iloc[:: len(data) // 4]
    # Version 1 does not hold the weights of a fit. Its intervals are those of a row of mean weight.
    lacks_weights = fit.estimates.statistics.weight_type == "analytic" and not fit.estimates.design.weights
    weights = fit.sum_of_weights / fit.nobs if lacks_weights else None
    questions = {
        "tidy": fit.tidy,
        "statistics": lambda: fit.glance().filter(["nobs", "df_resid", "llf", "aic", "rsquared", "deviance", "alpha"]),
        "mean": lambda: fit.predict(new),
        "original": lambda: fit.predict(new, kind="original"),
        "confidence": lambda: fit.predict(new, interval="confidence"),
        "prediction": lambda: fit.predict(new, interval="prediction", weights=weights),
        "anova": lambda: fit.anova()["p_value"],
    }
    found = {}
    for question, answer in questions.items():
        with suppress(gk.GlmkitError):
            found[question] = np.ravel(answer().to_numpy(float)).tolist()
    return found


def recorded(path):
    return json.loads(path.read_text("utf-8"))


@pytest.mark.parametrize("path", FILES, ids=lambda path: f"{path.parts[-3]}-{path.stem}")
def test_a_recorded_file_gives_its_figures_and_prints(path):
    fit, expected = gk.load(path), recorded(path.parents[1] / "figures" / path.name)
    found = figures(fit, path.stem)
    assert {"tidy", "mean"} <= expected.keys() <= found.keys()
    for question, values in expected.items():
        # Another machine's libraries may differ in the last digits, which a far tail magnifies.
        np.testing.assert_allclose(found[question], values, rtol=1e-8, atol=1e-12, err_msg=question)
    response = fit.estimates.design.response.title
    assert all(response in str(shown) for shown in (fit, fit.explain(), gk.table(fit)))
    assert " = " in fit.equation()


def test_every_model_record_and_result_has_a_file():
    files = sorted(CURRENT.glob("models/*.json"))
    assert {path.stem for path in files} == set(SPECIMENS)
    assert {gk.load(path).model for path in files} == set(gk.models())
    used = set(re.findall(r'"(?:\$|result)": "(.*?)"', "".join(path.read_text() for path in files)))
    # Only a model of the user's gives these.
    assert (RECORDS.keys() | RESULTS.keys()) - used == {"details", "likelihood details"}


@pytest.mark.parametrize("name", SPECIMENS)
def test_every_model_comes_back_the_same(name, tmp_path):
    fit = fitted(name)
    fit.save(tmp_path / "first.json")
    loaded = gk.load(tmp_path / "first.json")
    assert (str(loaded), loaded.equation(), str(loaded.explain())) == (str(fit), fit.equation(), str(fit.explain()))
    found, expected = figures(loaded, name), figures(fit, name)
    assert found.keys() == expected.keys()
    for question, values in expected.items():
        np.testing.assert_allclose(found[question], values, rtol=1e-12, err_msg=question)
    for frame in ("steps", "segments", "path", "explained_variance"):
        if hasattr(fit, frame):
            pd.testing.assert_frame_equal(*(pd.DataFrame(getattr(model, frame)) for model in (loaded, fit)))
    loaded.save(tmp_path / "second.json")
    assert recorded(tmp_path / "second.json") == recorded(tmp_path / "first.json")


@pytest.mark.parametrize("name", SPECIMENS)
def test_no_file_holds_the_rows(name, tmp_path):
    fit, numbers = fitted(name), []
    fit.save(tmp_path / "model.json")
    json.loads((tmp_path / "model.json").read_text(), parse_float=lambda text: numbers.append(float(text)))
    for _, column in fit.augment().select_dtypes("number").items():
        if (values := column.dropna().unique()).size > 20:
            assert np.isin(values, numbers).mean() < 0.25


@pytest.mark.parametrize("folder", sorted(SAVED.glob("*/")), ids=lambda folder: folder.name)
def test_no_name_leaves_the_vocabulary_and_none_joins_it_without_a_new_version(folder):
    for kind, names in recorded(folder / "vocabulary.json").items():
        assert set(names) - MIGRATED <= set(vocabulary()[kind])
        assert folder != CURRENT or names == vocabulary()[kind]


@pytest.mark.parametrize("tag", sorted(RECORDS.keys() - {"declared"}))
def test_a_record_lists_every_attribute_of_its_class(tag):
    assert set(RECORDS[tag].attributes.values()) == set(whole_record(RECORDS[tag].kind).attributes)


def test_the_docs_give_every_record_with_its_fields():
    page = (SAVED.parents[1] / "docs" / "file-format.md").read_text("utf-8").split("## Records")[1]
    rows = [[re.findall("`(.*?)`", cell) for cell in line.split("|")[1:3]] for line in re.findall(r"\n\| `\w.*", page)]
    documented = {tag: set(fields) for tags, fields in rows for tag in tags}
    assert documented == {tag: set(record.attributes) for tag, record in RECORDS.items()}


if __name__ == "__main__":
    for folder in ("models", "figures"):
        (CURRENT / folder).mkdir(parents=True, exist_ok=True)
    if not (path := CURRENT / "vocabulary.json").exists():
        path.write_text(json.dumps(vocabulary(), indent=1) + "\n")
    for name in SPECIMENS:
        if not (path := CURRENT / "models" / f"{name}.json").exists():
            fitted(name).save(path)
            (CURRENT / "figures" / path.name).write_text(json.dumps(figures(fitted(name), name)) + "\n")
