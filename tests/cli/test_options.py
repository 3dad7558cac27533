"""Options that several subcommands have mean the same in each."""

import inspect

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from typer.main import get_command

import slicewise as sw
from slicewise.cli import app

WEIGHTED = {
    "reduce": (["--target", "y", "--method", "sir"], "component_se"),
    "select": (["--target", "y"], "coef"),
    "components": ([], "components"),
    "density": (["--columns", "x0"], "probabilities"),
}


def options(name):
    return {word: each for each in get_command(app).commands[name].params for word in each.opts}


@pytest.fixture
def survey(tmp_path, rng):
    """A file with more columns than rows on request, and its weights on any scale."""

    def written(scale, width):
        frame.assign(w=scale * weights).iloc[:, [*range(width), -2, -1]].to_csv(path, index=False)
        return path

    frame = pd.DataFrame(rng.normal(size=(80, 100))).add_prefix("x")
    frame["y"] = frame["x0"] + rng.normal(size=80) / 2
    weights, path = rng.integers(1, 4, 80), tmp_path / "survey.csv"
    return written


@pytest.mark.parametrize("name", WEIGHTED)
def test_the_scale_of_weights_changes_nothing(run_json, survey, name):
    words, key = WEIGHTED[name]
    width = 100 if name == "select" else 4
    first, second = (run_json(name, survey(c, width), *words, "--weights", "w") for c in (1, 1024))
    assert np.any(first[key])
    assert_allclose(first[key], second[key], rtol=1e-5, atol=1e-12)


@pytest.mark.parametrize("name", ["reduce", "components", "density"])
def test_weights_can_be_frequencies(run, survey, name):
    words = [name, survey(1, 4), *WEIGHTED[name][0], "--weights", "w"]
    assert "as sampling weights" in run(*words).stdout
    assert "as frequencies" in run(*words, "--weight-kind", "frequency").stdout
    assert "--weight-kind must be" in run(*words, "--weight-kind", "auto").stderr


@pytest.mark.parametrize(
    ("word", "names"),
    [
        ("--cluster", ["reduce", "select", "depend"]),
        ("--weight-kind", WEIGHTED),
        ("--seed", [*WEIGHTED, "depend", "table"]),
        ("--columns", [*WEIGHTED, "depend"]),
        ("--drop", [*WEIGHTED, "depend"]),
    ],
)
def test_one_idea_has_one_name_default_and_help(word, names):
    assert len({(options(name)[word].default, options(name)[word].help) for name in names}) == 1


def test_every_estimator_that_takes_weights_has_the_same_default_kind():
    fits = {name: getattr(getattr(sw, name), "fit", None) for name in sw.__all__}
    weighted = [
        n for n, fit in fits.items() if fit and "sample_weight" in str(inspect.signature(fit))
    ]
    assert {getattr(sw, name)().weight_kind for name in weighted} == {"auto"}
