import hashlib
import json
import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import slicewise
from slicewise import InputError, load, save
from slicewise.storage.files import KINDS


def results(model, table):
    methods = [
        name for name in ("transform", "predict", "predict_interval") if hasattr(model, name)
    ]
    return {name: getattr(model, name)(table) for name in methods}


def reopened(model, folder):
    save(model, folder / "model.json")
    return load(folder / "model.json")


def rewritten(path, change):
    """Change a file's model and mend the checksum, as another program's faulty writer would."""
    document = json.loads(path.read_text())
    change(document["model"])
    text = json.dumps(document["model"], sort_keys=True, separators=(",", ":"))
    path.write_text(json.dumps({**document, "checksum": hashlib.sha256(text.encode()).hexdigest()}))


@pytest.fixture
def path(flats, tmp_path):
    save(slicewise.SparseRegression(1.0).fit(flats, "price"), tmp_path / "model.json")
    return tmp_path / "model.json"


@pytest.mark.parametrize("kind", KINDS)
def test_a_loaded_model_gives_the_same_digits_with_columns_in_any_order(kind, flats, tmp_path):
    model = getattr(slicewise, kind)().fit(slicewise.choose(flats, log=["area", "price"]), "price")
    saved = reopened(model, tmp_path)
    np.testing.assert_equal(results(saved, flats.iloc[:, ::-1]), results(model, flats))
    if hasattr(model, "transform"):
        assert list(saved.get_feature_names_out()) == list(model.get_feature_names_out())
    if hasattr(model, "score"):
        assert saved.score(flats, "price") == model.score(flats, "price")


@pytest.mark.parametrize("kind", ["SIR", "IndexRegressor"])
def test_fixed_effects_and_normal_scores_are_kept(kind, flats, tmp_path):
    model = getattr(slicewise, kind)(normal_scores=True).fit(
        flats, "price", absorb=["year", "city"]
    )
    assert model.predictor_.curves
    np.testing.assert_equal(results(reopened(model, tmp_path), flats), results(model, flats))


def test_a_model_of_a_matrix_takes_matrices(rng, tmp_path):
    x = sparse.random_array((80, 5), density=0.5, rng=rng, format="csr")
    model = slicewise.SparseRegression(0.01).fit(x, x @ np.arange(5.0))
    np.testing.assert_equal(reopened(model, tmp_path).predict(x), model.predict(x))


def test_a_model_without_directions_is_kept(rng, tmp_path):
    x = np.repeat(rng.normal(size=(50, 3)), 2, axis=0)
    assert reopened(slicewise.SIR().fit(x, [0, 1] * 50), tmp_path).transform(x).shape == (100, 0)


@pytest.mark.parametrize(
    "levels",
    [
        [False, True],
        [1.5, 2.5],
        pd.to_datetime(["2020-01-01", "2021-06-30"]),
        pd.IntervalIndex.from_breaks([-np.inf, 0, np.inf]),
    ],
    ids=["bool", "number", "date", "interval"],
)
def test_categories_keep_their_type(levels, flats, tmp_path):
    kinds = pd.Categorical.from_codes((flats.floor > 0).astype(int), levels)
    frame = flats[["area", "price"]].assign(kind=kinds)
    model = slicewise.SparseRegression(0.01).fit(frame, "price")
    assert model.coef_[-1] > 0
    np.testing.assert_equal(reopened(model, tmp_path).predict(frame), model.predict(frame))


def test_a_loaded_model_pickles_and_saves_again(path, flats, tmp_path):
    saved = pickle.loads(pickle.dumps(load(path)))
    save(saved, tmp_path / "again.json")
    assert (tmp_path / "again.json").read_bytes() == path.read_bytes()
    assert repr(saved).startswith("<Saved SparseRegression, fitted to 300 rows of area, floor")
    with pytest.raises(AttributeError, match="only what new rows need"):
        saved.summary()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda text: text[: len(text) // 2], "is damaged: it is cut short"),
        (lambda text: text.replace('"n_rows":300', '"n_rows":301'), "the file was changed"),
        (lambda text: text.replace('"version":1', '"version":2'), "version 2.*Upgrade"),
        (lambda text: text.replace('"version":1', '"version":"1"'), "version is not of type int"),
        (lambda text: "", "not a slicewise model file"),
        (lambda text: "a,b\n1,2\n", "not a slicewise model file"),
        (lambda text: '{"a": 1}', "not a slicewise model file"),
    ],
)
def test_a_bad_file_gets_its_reason(path, change, message):
    path.write_text(change(path.read_text()))
    with pytest.raises(InputError, match=message):
        load(path)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda model: model["numbers"]["coef"].pop(), "numbers.coef has the wrong size"),
        (lambda model: model["numbers"].update(intercept="1"), "other than numbers"),
        (lambda model: model["numbers"].update(intercept=np.nan), "other than numbers"),
        (lambda model: model.pop("columns"), "columns is missing"),
        (lambda model: model.update(kind="read"), "kind is unknown"),
        (lambda model: model.update(target=None), "target is null"),
        (lambda model: model["columns"][3].update(levels=[None]), "other than categories"),
    ],
)
def test_a_file_that_breaks_the_format_names_the_field(path, change, message):
    rewritten(path, change)
    with pytest.raises(InputError, match=message):
        load(path)


def test_a_pickle_is_not_opened(path):
    path.write_bytes(pickle.dumps({"format": "x"}))
    with pytest.raises(InputError, match="not a slicewise model file"):
        load(path)


def test_a_file_survives_being_indented_or_given_other_line_ends(path, flats):
    expected = load(path).predict(flats)
    text = json.dumps(json.loads(path.read_text()), indent=2, ensure_ascii=False)
    path.write_text(text, encoding="utf-8-sig", newline="\r\n")
    np.testing.assert_equal(load(path).predict(flats), expected)


def test_what_cannot_be_saved_leaves_no_file(tmp_path):
    with pytest.raises(InputError, match="not fitted yet"):
        save(slicewise.SIR(), tmp_path / "model.json")
    with pytest.raises(InputError, match="A dict cannot be saved"):
        save({}, tmp_path / "model.json")
    assert not list(tmp_path.iterdir())
