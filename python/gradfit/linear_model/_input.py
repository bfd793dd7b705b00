"""Rows, targets and weights, accepted and refused as scikit-learn does.

Its checks take longer than a small fit, so plain arrays go around them.
"""

import math
from numbers import Number
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.utils import assert_all_finite, check_array, check_consistent_length, column_or_1d
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import validate_data

from .._dataset import as_matrix
from .._labels import Floats
from .._lazy import is_dask
from .._target import refuse_masked


def features(estimator: Any, X: Any, *, reset: bool) -> Any:
    """A float32 or float64 array or CSR matrix, which may hold values that are not finite."""
    if type(X) is np.ndarray and not hasattr(estimator, "feature_names_in_"):
        matrix = as_matrix(X, least_rows=1)
        if reset:
            estimator.n_features_in_ = matrix.shape[1]
        if matrix.shape[1] == getattr(estimator, "n_features_in_", matrix.shape[1]):
            return matrix
    if is_dask(X):
        raise TypeError(
            "gradfit.linear_model takes rows that are in memory: compute() them, or pass the Dask "
            "collection to gradfit's own estimators, such as gradfit.LogisticRegression"
        )
    # Wrong names say more than the values that they lead to.
    if is_table := hasattr(X, "columns"):
        validate_data(estimator, X, reset=reset, skip_check_array=True)
    matrix = as_matrix(X, least_rows=1)
    if not is_table:
        validate_data(estimator, matrix, reset=reset, skip_check_array=True)
    return matrix


def require_finite(values: Any, name: str) -> None:
    with np.errstate(all="ignore"):
        if type(values) is np.ndarray and math.isfinite(values.sum()):
            return
    assert_all_finite(values, input_name=name)


def given_target(estimator: Any, X: Any, y: Any, dtype: Any) -> NDArray[Any]:
    """``y`` as an array of one or two dimensions, with a finite value for each row."""
    if y is None:
        name = type(estimator).__name__
        raise ValueError(f"{name} requires y to be passed, but the target y is None")
    array: NDArray[Any] = y
    if not (type(y) is np.ndarray and y.ndim in (1, 2) and y.size and y.dtype.kind in "biuf"):
        refuse_masked("y", y)
        array = check_array(y, ensure_2d=False, dtype=dtype, input_name="y")
    if array.ndim == 0 or len(array) != X.shape[0]:
        check_consistent_length(X, array)
    if array.dtype.kind == "f":
        require_finite(array, "y")
    return array


def targets(estimator: Any, X: Any, y: Any) -> Floats:
    return np.require(given_target(estimator, X, y, np.float64), np.float64, ["C", "A"])


def one_column(y: NDArray[Any]) -> NDArray[Any]:
    return y if y.ndim == 1 else column_or_1d(y, warn=True)


def classes_and_codes(y: NDArray[Any]) -> tuple[NDArray[Any], NDArray[np.intp]]:
    if y.dtype.kind not in "biu":
        check_classification_targets(y)
    classes = np.unique(y)
    return classes, np.searchsorted(classes, y)


def weights(sample_weight: Any, X: Any) -> Floats | None:
    if sample_weight is None:
        return None
    rows, values = X.shape[0], sample_weight
    if isinstance(values, Number):
        values = np.full(rows, values, np.float64)
    elif not (type(values) is np.ndarray and values.dtype.kind in "biuf"):
        refuse_masked("sample_weight", values)
        values = check_array(values, ensure_2d=False, dtype=np.float64, input_name="sample_weight")
    if values.ndim != 1:
        raise ValueError(f"Sample weights must be 1D array or scalar, not of shape {values.shape}")
    if len(values) != rows:
        raise ValueError(f"sample_weight.shape == {values.shape}, expected {(rows,)}!")
    column: Floats = np.require(values, np.float64, ["C", "A"])
    require_finite(column, "sample_weight")
    if column.min() < 0:
        raise ValueError("Negative values in data passed to `sample_weight`: no fit is then best")
    if not column.any():
        raise ValueError("Sample weights must contain at least one non-zero number.")
    return column
