"""Numeric targets are read natively, and give what NumPy's sort does."""

import tracemalloc

import numpy as np
import pytest
from conftest import assert_same_model, problem, weights
from numpy.testing import assert_allclose, assert_array_equal

from gradfit import Dataset, LogisticRegression, PoissonRegressor
from gradfit._labels import NumericLabels, SortedLabels

TYPES = ["f8", "f4", "f2", ">f8", "i8", "i4", ">i2", "i1", "u8", "u1", "?"]
# Several blocks of the native passes, and a short one.
ROWS = 200_001


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("dtype", TYPES)
def test_labels_totals_and_codes_match_numpy(dtype, weighted):
    y = np.random.default_rng(0).integers(-3, 4, 2 * ROWS).astype(dtype)[::2]
    y[-1], y[1::7] = 100, -0.0
    w = weights(ROWS) / 3 if weighted else None
    native, plain = NumericLabels(y, w, threads=3), SortedLabels(y, w)
    assert_array_equal(native.distinct, plain.distinct, strict=True)
    classes, values = plain.distinct, np.arange(len(plain.distinct)) + 0.5
    assert_allclose(native.totals(classes), plain.totals(classes), rtol=1e-11)
    assert_array_equal(native.totals(classes), NumericLabels(y, w, threads=1).totals(classes))
    assert_array_equal(*(side.recode(classes, values)[plain.used] for side in (native, plain)))


@pytest.mark.parametrize("dtype", TYPES)
def test_counts_of_any_type_give_one_fit(dtype):
    X, y = problem("poisson", rows=70_000, columns=1)
    y = y.astype(dtype)
    assert_same_model(*(PoissonRegressor().fit(X, y) for y in (y, y.astype(float))), atol=0)


def test_a_thousand_labels_are_the_most():
    y = np.arange(ROWS) // 200.0
    y[0] = -0.0
    assert_array_equal(NumericLabels(y[:-1], None, None).distinct, np.arange(1000))
    for too_many in y, np.linspace(0, 1, ROWS):
        with pytest.raises(ValueError, match="more than 1000 distinct"):
            LogisticRegression().fit(np.ones((ROWS, 1)), too_many)


@pytest.mark.parametrize(
    ("label", "message"), [(0.5, "continuous"), (np.nan, "NaN"), (np.inf, "infinity")]
)
@pytest.mark.filterwarnings("ignore:invalid value")
def test_a_label_that_is_no_whole_number_is_refused(label, message):
    X, y = problem("logistic")
    with pytest.raises(ValueError, match=message):
        LogisticRegression().fit(X, np.append(y[1:], label))


def test_a_target_of_class_indices_is_not_copied():
    X, y = problem("multinomial", rows=ROWS, columns=1)
    data, y = Dataset(X), y.astype(float)
    tracemalloc.start()
    LogisticRegression(C=1).fit(data, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < ROWS
