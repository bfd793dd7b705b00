"""Columns of one Dask frame keep their rows paired, however Dask shuffles them."""

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from gradfit import FitWarning, LinearRegression, PoissonRegressor

SHOPS = pd.DataFrame({"shop": np.arange(60), "floor": np.arange(60) % 7})
SHUFFLES = {
    "merge": lambda rows: rows.merge(dd.from_pandas(SHOPS, npartitions=4), on="shop"),
    "sort": lambda rows: rows.sort_values("shop"),
    "index": lambda rows: rows.set_index("shop"),
}


def orders():
    rng = np.random.default_rng(0)
    rows = pd.DataFrame(rng.uniform(1, 2, (600, 4)), columns=["x", "w", "lift", "years"])
    count = rows.years * np.exp(rows.x / 2 + rows.lift)
    rows = rows.assign(shop=rng.integers(0, 60, 600), y=2 * rows.x + rows.lift, n=count)
    return dd.from_pandas(rows, npartitions=6)


@pytest.mark.parametrize("shuffle", SHUFFLES)
def test_fits_and_scores(shuffle):
    rows = SHUFFLES[shuffle](orders())
    X = rows[["x"]]
    line = LinearRegression().fit(X, rows.y, rows.w, offset=rows.lift)
    assert_allclose(line.coef_, [2])
    assert_allclose(line.score(X, rows.y, rows.w, offset=rows.lift), 1)
    terms = {"offset": rows.lift, "exposure": rows.years}
    counts = PoissonRegressor(tol=1e-9).fit(X, rows.n, **terms)
    assert_allclose(counts.coef_, [0.5])
    assert_allclose(counts.score(X, rows.n, **terms), 1)


def test_what_cannot_be_paired_gets_a_warning():
    rows = SHUFFLES["merge"](orders())
    for X, y in [(rows[["x"]].values, rows.y.values), (rows[["x"]], rows.y.compute())]:
        with pytest.warns(FitWarning, match="may not be paired"):
            LinearRegression().fit(X, y)
    model = LinearRegression().fit(rows[["x"]], rows.y)
    with pytest.warns(FitWarning, match="cannot be paired"):
        model.predict(rows[["x"]])
    fixed = rows.persist()
    assert_allclose(LinearRegression().fit(fixed[["x"]].values, fixed.y.values).coef_, model.coef_)
