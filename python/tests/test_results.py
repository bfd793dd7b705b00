"""Tests, tables and plots of a formula's fit."""

import json
import pickle
import re

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from conftest import ROOT
from distributed import Client
from numpy.testing import assert_allclose

import gradfit
from gradfit import glm

FORMULA = "responded~arm*sex+age+log(crp)"


@pytest.fixture(scope="module")
def trial():
    return pd.read_csv(ROOT / "data/trial.csv").dropna()


def assert_same_rows(ours, theirs):
    pd.testing.assert_frame_equal(pd.DataFrame(ours), pd.DataFrame(theirs), rtol=1e-5)


def test_the_answers_are_those_of_the_command(trial, command, tmp_path):
    trial.to_csv(tmp_path / "d.csv", index=False)
    flags = "--cluster site --term-tests --marginal-effects --wald armlow=armplacebo"
    report = json.loads(command(f"fit d.csv --formula {FORMULA} {flags} --json -o m.json"))
    asked = {"term_tests": True, "marginal_effects": True, "wald": "armlow=armplacebo"}
    limits = json.loads(command("predict m.json d.csv --interval --json"))["columns"]
    for table in trial, dd.from_pandas(trial, 3):
        eager, lazy = (glm(FORMULA, table, cluster="site", **own) for own in (asked, {}))
        assert_same_rows(eager.report["wald_tests"], report["wald_tests"])
        for fit in eager, lazy:
            assert_same_rows(fit.term_tests, report["term_tests"])
            assert_same_rows(fit.marginal_effects, report["marginal_effects"])
            assert_same_rows([fit.wald_test("armlow=armplacebo")], report["wald_tests"])
        assert_allclose(lazy.predict_interval(table), np.c_[limits["low"], limits["high"]], 1e-5)
        assert_allclose(lazy.ratio_intervals["age"], report["ratio_intervals"]["age"], 1e-5)
        assert lazy.report["ratios"] == pytest.approx(report["ratios"], rel=1e-5)


def test_tables_are_those_of_the_command(trial, command, tmp_path):
    fits = {"Crude": glm("responded ~ arm", trial), "Full": glm(FORMULA, trial)}
    for label, fit in fits.items():
        fit.save(tmp_path / f"{label}.json")
    made = gradfit.table(fits, ratios=True, show="arm")
    made.save(tmp_path / "t.tex")
    line = "table Crude.json Full.json --labels Crude,Full --ratios --show arm"
    assert (tmp_path / "t.tex").read_text() == command(f"{line} --format latex")
    assert str(made) == command(line)
    assert "\nage " in fits["Full"].summary()
    assert "\nage " not in fits["Full"].summary(show="arm")


def test_a_notebook_shows_names_as_text():
    table = {"y": [1, 2, 4, 3, 7, 5], "g": ["<b>", "<i>"] * 3}
    fit = glm("y ~ g", table)
    estimator = gradfit.LinearRegression().fit(pd.DataFrame({"g": table["g"]}), table["y"])
    for own in fit, pickle.loads(pickle.dumps(fit)), gradfit.table([fit, estimator]):
        assert "<table" in own._repr_html_() and "&lt;i&gt;" in own._repr_html_()
    assert "&lt;i&gt;" in fit.plot_coefficients()._repr_svg_()


def drawing(plot):
    """Each plot numbers its clipping paths anew, so that several can share a page."""
    return re.sub(r"clip-\d+", "clip", plot.svg())


def test_a_plot_is_the_same_wherever_its_rows_are(trial):
    weights = {"weights": "weight", "weight_kind": "sampling"}
    fit, spread = glm(FORMULA, trial, tol=1e-11, **weights), dd.from_pandas(trial, 3)
    with Client(processes=False, n_workers=2, dashboard_address=None):
        of_parts = glm(FORMULA, spread, tol=1e-11, **weights)
        for name, more in ("plot_lift", []), ("plot_calibration", []), ("plot_effect", ["age"]):
            wanted = drawing(getattr(fit, name)(*more))
            assert drawing(getattr(of_parts, name)(*more)) == wanted
            for table in trial, spread:
                assert drawing(getattr(fit, name)(*more, table, **weights)) == wanted
            assert drawing(getattr(fit, name)(*more, trial)) != wanted


def test_what_needs_rows_says_so_once_they_are_gone(trial):
    thawed = pickle.loads(pickle.dumps(glm(FORMULA, trial)))
    assert thawed.wald_test("age")["df"] == 1
    assert "<svg" in thawed.plot_residuals(trial).svg()
    with pytest.raises(ValueError, match="needs a table"):
        thawed.plot_residuals()
    with pytest.raises(ValueError, match="term_tests=True"):
        _ = thawed.term_tests


@pytest.mark.filterwarnings("ignore::gradfit.FitWarning")
@pytest.mark.parametrize("page", ["README.md", "docs/examples.md", "docs/results.md"])
def test_the_manual_runs(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "data").symlink_to(ROOT / "data")
    text = (ROOT / page).read_text()
    for code in re.findall(r"```python\n(.*?)```", text, re.DOTALL):
        exec(code, {})
    assert all(file.stat().st_size for file in tmp_path.glob("*.*")) and any(tmp_path.glob("*.tex"))
