"""A formula on a Dask frame gives what it gives on the whole table."""

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from distributed import Client
from numpy.testing import assert_allclose
from test_glm import assert_same, policies, with_gaps

from gradfit import FitWarning, glm

pytestmark = pytest.mark.filterwarnings("ignore:(dropped|imputed|no prediction|.*software)")

CASES = [
    ("claims ~ region*urban + ns(age, 4) + factor(band) + offset(log(years))", "poisson", {}),
    ("scale(log(years)) ~ 0 + region + poly(age, 3) + cut(shift, 3)", None, {"cluster": "firm"}),
    ("claims > 0 ~ bs(shift, 5) + I(age > median(age))", None, {"weights": "band"}),
    ("urban ~ region + age", None, {"missing": "impute", "covariance": "hc3"}),
    ("years ~ region:age + band", "gamma", {"categorical": "band", "weights": "claims"}),
    ("claims ~ 1 + offset(log(years))", "poisson", {}),
]


def sorted_table():
    """No partition has every level, or the whole range of a number."""
    table = with_gaps(policies()).assign(shift=lambda own: np.sin(own.index) * 1e-3)
    return table.sort_values(["region", "band", "age"], ignore_index=True)


@pytest.mark.parametrize(("formula", "family", "keywords"), CASES)
def test_what_is_learnt_from_partitions_is_what_the_whole_gives(formula, family, keywords):
    table = sorted_table()
    spread = dd.from_pandas(table, npartitions=4)
    whole, fit = (
        glm(formula, own, family=family, tol=1e-10, **keywords) for own in (table, spread)
    )
    assert_same(fit.coefficients, whole.coefficients)
    assert_same(fit.std_errors, whole.std_errors)
    assert (fit.family, fit.rows_used) == (whole.family, whole.rows_used)
    assert_allclose(fit.predict(spread).compute(), whole.predict(table))


def test_classes_categories_and_empty_partitions():
    table = sorted_table()
    spread = dd.from_pandas(table, npartitions=12).astype({"band": "category"})
    chosen = [
        own[~own.region.isin(["East"])] for own in (table.astype({"band": "category"}), spread)
    ]
    whole = glm("region ~ band + years", chosen[0])
    with pytest.warns(FitWarning, match=r'missing values in "region" \(5\)'):
        fit = glm("region ~ band + years", chosen[1])
    assert fit.classes == ["north", "west"]
    assert_same(fit.coefficients, whole.coefficients, rtol=1e-5)


def test_several_targets():
    table, formula = sorted_table(), "cbind(claims, log(years)) ~ region"
    whole, fit = (glm(formula, own, family="linear") for own in (table, dd.from_pandas(table, 3)))
    assert_same(fit.coefficients["log(years)"], whole.coefficients["log(years)"])


def test_text_that_is_no_factor_is_refused():
    table = pd.DataFrame({"y": np.arange(40.0), "name": [f"no. {row}" for row in range(40)]})
    with pytest.raises(ValueError, match="mostly unique text"):
        glm("y ~ .", dd.from_pandas(table, npartitions=8))


def test_workers_keep_their_rows():
    (formula, family, _), table = CASES[0], sorted_table()
    with Client(processes=False, n_workers=2, dashboard_address=None):
        fit = glm(formula, dd.from_pandas(table, npartitions=3), family=family, backend="gpu")
    assert fit.report["backend"] == "gpu"
    assert_same(fit.coefficients, glm(formula, table, family=family).coefficients, rtol=1e-4)
