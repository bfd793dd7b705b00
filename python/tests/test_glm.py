"""Formulas on tables of every library."""

import datetime
import decimal
import io
import json
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose

import gradfit
from gradfit import FitWarning, glm

KINDS = {
    "pandas": lambda table: table,
    "nullable": lambda table: table.convert_dtypes(),
    "objects": lambda table: table.astype(object),
    "pandas on arrow": lambda table: table.convert_dtypes(dtype_backend="pyarrow"),
    "polars": pl.from_pandas,
    "arrow": lambda table: pa.concat_tables([pa.table(table)[:70], pa.table(table)[70:]]),
    "dict": lambda table: {name: own.tolist() for name, own in table.items()},
}
FORMULA = "claims ~ region*urban + ns(age, df=3) + factor(band) + offset(log(years))"


def policies(rows=300):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(
        {
            "region": rng.choice(["west", "East", "north"], rows),
            "urban": rng.random(rows) < 0.4,
            "age": rng.uniform(18, 80, rows).round(1),
            "band": rng.choice([2, 5, 10], rows),
            "years": rng.uniform(0.5, 3, rows).round(2),
            "firm": rng.integers(0, 40, rows),
        }
    )
    rate = np.exp(0.5 * table.urban - 0.01 * table.age + 0.4 * (table.region == "west"))
    return table.assign(claims=rng.poisson(rate * table.years))


def with_gaps(table):
    return table.assign(
        age=table.age.mask(table.index % 50 == 3), region=table.region.mask(table.index % 60 == 7)
    )


def assert_same(ours, theirs, rtol=1e-7):
    assert list(ours) == list(theirs)
    assert_allclose(list(ours.values()), list(theirs.values()), rtol=rtol, atol=1e-10)


@pytest.mark.parametrize("backend", ["cpu", "gpu"])
@pytest.mark.filterwarnings("ignore:.*software")
def test_a_fit_agrees_with_statsmodels(backend):
    table = policies()
    formula = "claims ~ region + I(age**2) + offset(log(years))"
    fit = glm(formula, table, family="poisson", covariance="hc0", tol=1e-10, backend=backend)
    theirs = smf.glm(
        "claims ~ region + I(age**2)", table, family=sm.families.Poisson(), exposure=table.years
    ).fit(cov_type="HC0", tol=1e-12)
    assert fit.report["backend"] == backend
    names = ["(Intercept)", "regionnorth", "regionwest", "I(age^2)"]
    assert_same(fit.coefficients, dict(zip(names, theirs.params, strict=True)))
    assert_same(fit.std_errors, dict(zip(names, theirs.bse, strict=True)))
    assert_allclose(list(fit.intervals.values()), theirs.conf_int(), rtol=1e-6)
    assert_allclose(fit.predict(table.drop(columns="claims")), theirs.fittedvalues)
    assert fit.metrics["deviance"] == pytest.approx(theirs.deviance)


@pytest.mark.parametrize("kind", KINDS)
def test_every_table_is_read_as_its_file_is(kind, command, tmp_path):
    table = with_gaps(policies())
    table.to_csv(tmp_path / "rows.csv", index=False)
    flags = f"--formula {FORMULA.replace(' ', '')} --family poisson --cluster firm"
    report = json.loads(command(f"fit rows.csv {flags} --json -o m.json"))
    with pytest.warns(FitWarning, match="dropped 11 of 300 rows") as caught:
        fit = glm(FORMULA, KINDS[kind](table), family="poisson", cluster="firm")
    assert caught[0].filename == __file__
    assert_same(fit.coefficients, {"(Intercept)": report["intercept"], **report["coefficients"]})
    assert_same(fit.report["std_errors"], report["std_errors"])
    from_file = pd.read_csv(io.StringIO(command("predict m.json rows.csv")), skip_blank_lines=False)
    with pytest.warns(FitWarning, match="no prediction for 11 of 300"):
        assert_allclose(fit.predict(KINDS[kind](table)), from_file.prediction)


@pytest.mark.parametrize("kind", ["pandas", "arrow", "enum"])
def test_a_categorical_keeps_its_order_and_loses_its_unused_levels(kind):
    levels, table = ["unused", "west", "East", "north"], policies()
    if kind == "enum":
        own = pl.from_pandas(table).cast({"region": pl.Enum(levels)})
    else:
        own = KINDS[kind](table.astype({"region": pd.CategoricalDtype(levels)}))
    fit = glm("claims ~ region", own)
    means = table.groupby("region").claims.mean()
    steps = {f"region{level}": means[level] - means.west for level in levels[2:]}
    assert_same(fit.coefficients, {"(Intercept)": means.west, **steps})
    assert_allclose(fit.predict({"region": ["north", "west"]}), means[["north", "west"]])


@pytest.mark.parametrize("kind", KINDS)
def test_long_whole_numbers_stay_apart(kind):
    table = policies().assign(band=lambda own: own.band + 2**60)
    fit = glm("claims ~ 0 + factor(band)", KINDS[kind](table))
    means = table.groupby("band").claims.mean()
    assert_same(fit.coefficients, {f"factor(band){band}": mean for band, mean in means.items()})


def test_dates_decimals_and_masks():
    days = [datetime.date(2020, 1, day) for day in (1, 2, 4, 8, 9)]
    y = np.ma.masked_equal([0, 2, 6, 14, 99], 99)
    with pytest.warns(FitWarning, match="dropped 1 of 5"):
        fit = glm("y ~ day", {"y": y, "day": days})
    later = pd.DataFrame({"day": pd.to_datetime(["2020-01-11 12:00"])})
    for table in later, pl.from_pandas(later), pa.table(later):
        assert_allclose(fit.predict(table), [21])
    costs = {"y": [1, 3, 7], "x": [decimal.Decimal(text) for text in ("0.5", "1.5", "3.5")]}
    for table in costs, pl.DataFrame(costs), pa.table(costs):
        assert glm("y ~ x", table).coefficients["x"] == pytest.approx(2)


def test_a_fit_survives_a_pickle_and_a_file(tmp_path):
    table = policies()
    fit = glm(FORMULA, table, family="poisson")
    fit.save(tmp_path / "m.json")
    thawed, loaded = pickle.loads(pickle.dumps(fit)), gradfit.load(tmp_path / "m.json")
    for other in thawed, loaded:
        assert (other.formula, other.coefficients) == (FORMULA, fit.coefficients)
        assert np.array_equal(other.predict(table), fit.predict(table))
    assert (thawed.summary(), thawed.p_values) == (fit.summary(), fit.p_values)


def test_a_large_fit_has_standard_errors_when_they_are_read(monkeypatch):
    eager = glm(FORMULA, policies(), family="poisson")
    monkeypatch.setattr("gradfit._glm.CHEAP_ERRORS", 0)
    assert glm(FORMULA, policies(), family="poisson").std_errors == eager.std_errors
    with pytest.raises(ValueError, match="std_errors=True"):
        _ = glm(FORMULA, policies(), l2=0.1).std_errors


def test_the_target_decides_the_family():
    table = policies()
    fit = glm("urban ~ age", table)
    assert (fit.family, fit.classes) == ("logistic", ["False", "True"])
    assert fit.predict(table).mean() == pytest.approx(table.urban.mean())
    fit = glm("region ~ age", table, reference={"region": "west"})
    assert fit.coefficients["west"] == {"(Intercept)": 0, "age": 0}
    assert_allclose(fit.predict(table).sum(axis=1), 1)


@pytest.mark.parametrize(
    ("formula", "keywords", "message"),
    [
        ("claims ~ agee", {}, 'did you mean "age"'),
        ("claims ~ age", {"weights": np.ones(300)}, "name of a column"),
        ("claims ~ age", {"missing": "error"}, 'use missing="drop"'),
        ("claims ~ lists", {}, "lists or records"),
    ],
)
def test_refusals_speak_of_keywords(formula, keywords, message):
    with pytest.raises((ValueError, TypeError), match=message):
        glm(formula, with_gaps(policies()).assign(lists=[[1]] * 300), **keywords)
