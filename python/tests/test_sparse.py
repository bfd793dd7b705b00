"""Sparse input gives the fit of the same numbers held densely."""

import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import gradfit


@pytest.fixture(scope="module")
def rows():
    rng = np.random.default_rng(0)
    x = rng.integers(1, 5, (300, 40)) * (rng.random((300, 40)) < 0.1)
    return x.astype(float), (x @ rng.normal(size=40) + rng.logistic(size=300) > 0).astype(int)


def with_long_indices(x):
    x = sparse.csr_array(x)
    x.indices, x.indptr = x.indices.astype("i8"), x.indptr.astype("i8")
    return x


def halved_and_reversed(x):
    """Each value is stored as two halves, and each row backwards."""
    x = sparse.csr_array(x[:, ::-1])
    arrays = np.repeat(x.data / 2, 2), np.repeat(x.shape[1] - 1 - x.indices, 2), 2 * x.indptr
    return sparse.csr_array(arrays, shape=x.shape)


def partly_sparse_frame(x):
    return pd.DataFrame(x).astype({j: pd.SparseDtype(float, 0) for j in range(1, x.shape[1])})


FORMS = [
    sparse.csr_matrix,
    sparse.csr_array,
    sparse.csc_array,
    sparse.coo_matrix,
    sparse.lil_array,
    sparse.dok_array,
    lambda x: sparse.csr_array(x, dtype="f4"),
    lambda x: sparse.csr_array(x, dtype="i1"),
    with_long_indices,
    halved_and_reversed,
    partly_sparse_frame,
    lambda x: gradfit.Dataset(sparse.csr_array(x)),
]


@pytest.mark.parametrize("form", FORMS)
def test_every_form_fits_and_predicts_as_the_dense_rows_do(rows, form):
    x, y = rows
    dense, fit = (gradfit.LogisticRegression(C=1).fit(own, y) for own in (x, form(x)))
    np.testing.assert_allclose(fit.coef_, dense.coef_, atol=1e-7)
    restored = pickle.loads(pickle.dumps(fit))
    np.testing.assert_allclose(restored.predict_proba(form(x)), dense.predict_proba(x), atol=1e-7)


@pytest.mark.parametrize("kind", [sparse.csr_array, sparse.csc_array])
@pytest.mark.parametrize("index", [-1, 1000])
def test_an_index_out_of_range_is_refused(rows, kind, index):
    x = kind(rows[0])
    x.indices[5] = index
    with pytest.raises(ValueError, match=f"index {index}, which is out of range"):
        gradfit.LinearRegression().fit(x, rows[1])


def test_a_value_that_is_not_finite_is_named(rows):
    x = sparse.lil_array(rows[0])
    x[7, 3] = np.nan
    with pytest.raises(ValueError, match="column 4 is NaN in row 8"):
        gradfit.LinearRegression().fit(x, rows[1])


def test_the_rows_of_a_dataset_can_be_chosen_and_cross_validated(rows):
    x, y = rows
    data = gradfit.Dataset(sparse.csr_array(x))
    for chosen in slice(0, 30), slice(50, 300):
        fit, dense = (
            gradfit.LinearRegressionCV(penalties=[1, 0.1], cv=3).fit(own[chosen], y[chosen])
            for own in (data, x)
        )
        np.testing.assert_allclose(fit.predict(data[chosen]), dense.predict(x[chosen]), atol=1e-6)
