"""Dask arrays whose blocks are SciPy's sparse matrices."""

import os
import signal

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from conftest import assert_same_model
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.base import clone
from sklearn.model_selection import KFold
from test_dask import client, cluster  # noqa: F401

from gradfit import LinearRegression, LinearRegressionCV, LogisticRegression
from gradfit._dask.workers import Workers
from gradfit._schema import Schema

pytestmark = pytest.mark.filterwarnings("ignore::gradfit.FitWarning", "ignore:.*software adapter")

ROWS, UNEVEN = 200, (0, 90, 1, 109)


def words(columns, kind=sparse.csr_array):
    rng = np.random.default_rng(0)
    places = np.repeat(np.arange(ROWS), 5), (columns ** rng.random(5 * ROWS)).astype(int) - 1
    X = kind((rng.normal(size=5 * ROWS), places), shape=(ROWS, columns))
    return X, X @ rng.normal(size=columns) + rng.normal(size=ROWS)


def spread(X, columns=-1):
    return da.from_array(X, (UNEVEN, columns), asarray=False)


@pytest.mark.usefixtures("client")
@pytest.mark.parametrize(
    ("estimator", "kind", "columns"),
    [
        (LinearRegression(l1=0.02), sparse.csr_matrix, -1),
        (LogisticRegression(C=1), sparse.csc_array, 25),
        (LogisticRegression(C=1, backend="gpu"), sparse.csr_array, -1),
        (LinearRegressionCV(penalties=[0.1, 0.01], cv=KFold(3)), sparse.csr_array, -1),
    ],
)
def test_fits_and_predictions_equal_those_of_dense_rows(estimator, kind, columns):
    X, y = words(60, kind)
    y = y > 0 if isinstance(estimator, LogisticRegression) else y
    dense = clone(estimator).set_params(tol=1e-9, backend="cpu").fit(X.toarray(), y)
    model = clone(estimator).fit(spread(X, columns), y)
    assert_same_model(model, dense, 1e-5)
    assert_allclose(model.predict(spread(X, columns)), dense.predict(X), atol=1e-4)
    assert model.score(spread(X, columns), y) == pytest.approx(dense.score(X, y), abs=1e-4)


def test_the_levels_of_a_frame_are_not_expanded():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"town": [f"t{row % 40}" for row in range(ROWS)], "age": rng.random(ROWS)})
    frame, y = dd.from_pandas(table, npartitions=3), rng.normal(size=ROWS)
    assert sparse.issparse(Schema.learn(frame, False).apply(frame).blocks[1].compute())
    model, local = (LinearRegression(l2=0.01).fit(X, y) for X in (frame, table))
    assert_same_model(model, local, 1e-6)
    assert list(model.report_["coefficients"]) == list(local.report_["coefficients"])
    assert_allclose(model.predict(frame), local.predict(table), atol=1e-6)


def test_wide_messages_hold_only_what_is_new_and_survive_a_death(client, monkeypatch):  # noqa: F811
    X, y = words(20_000)
    attempt, sizes = Workers.attempt, []

    def record(workers, call):
        if len(sizes) == 20:
            os.kill(client.run(os.getpid)[workers.homes[0]], signal.SIGKILL)
        answers = attempt(workers, call)
        sizes.append(max(map(len, [call, *(answers or ())])))
        return answers

    monkeypatch.setattr(Workers, "attempt", record)
    model = LogisticRegression(C=1).fit(spread(X), y > 0)
    assert_same_model(model, LogisticRegression(C=1, tol=1e-9).fit(X, y > 0), 1e-5)
    assert len(sizes) > 20
    # Few of the columns are ever used, so this is far less than one vector of 160 kB.
    assert np.median(sizes) < 40_000
