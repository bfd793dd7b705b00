"""SciPy's sparse matrices and pandas' sparse columns, as rows that the native code can borrow."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

FLOATS = (np.float64, np.float32)


def is_sparse(X: Any) -> bool:
    """Whether it is a SciPy matrix, or a pandas frame with a column that leaves out its zeros."""
    if sparse.issparse(X):
        return True
    return hasattr(X, "iloc") and X.ndim == 2 and any(map(omits_zeros, set(X.dtypes)))


def omits_zeros(dtype: Any) -> bool:
    fill = getattr(dtype, "fill_value", None)
    return isinstance(fill, int | float | np.number | np.bool_) and bool(fill == 0)


def as_csr(X: Any, least_rows: int) -> Any:
    """Compressed rows of float32 or float64. Those that are so already are not copied."""
    if not sparse.issparse(X):
        X = stack([columns_of(values.array) for _, values in X.items()])
    if X.ndim != 2:
        raise ValueError(f"X must have 2 dimensions, but has {X.ndim}. Reshape your data")
    if X.dtype.kind not in "biuf":
        raise ValueError(f"Complex data not supported: X holds {X.dtype}")
    for size, least, what in (X.shape[0], least_rows, "sample"), (X.shape[1], 1, "feature"):
        if size < least:
            raise ValueError(
                f"Found array with 0 {what}(s) (shape={X.shape}) while a minimum of 1 is required."
            )
    if X.format != "csr" or X.dtype.kind == "b":
        check_indices(X)
        X = X.tocsr(copy=True)
        # Repeated truths are one truth, so they must be added up before they become numbers.
        X.sum_duplicates()
    if X.dtype not in FLOATS:
        X = type(X)((X.data.astype(np.float64), X.indices, X.indptr), shape=X.shape)
    return X


def check_indices(X: Any) -> None:
    """SciPy trusts the indices as it converts a matrix, and would write out of bounds."""
    checked = []
    if X.format == "coo":
        checked = [("row", X.row, X.shape[0]), ("column", X.col, X.shape[1])]
    elif X.format in ("csr", "csc"):
        if X.indptr[0] != 0 or (np.diff(X.indptr) < 0).any() or X.indptr[-1] > len(X.indices):
            raise ValueError("a sparse matrix has starts that fall, or lie beyond its values")
        axis = int(X.format == "csr")
        checked = [(("row", "column")[axis], X.indices[: X.indptr[-1]], X.shape[axis])]
    for name, indices, size in checked:
        for index in (indices.min(), indices.max()) if len(indices) else ():
            if not 0 <= index < size:
                raise ValueError(
                    f"a sparse matrix of {size} {name}s has the {name} index {index}, which is "
                    "out of range"
                )


Columns = tuple[int, NDArray[Any], NDArray[Any], NDArray[Any], int]
"""The number of rows, then the row, column and value of each entry, then the number of columns."""


def columns_of(values: Any) -> Columns:
    """One column of numbers."""
    if omits_zeros(values.dtype):
        rows, stored = values.sp_index.to_int_index().indices, values.sp_values
    else:
        rows, stored = np.arange(len(values), dtype=np.int32), np.asarray(values)
    stored = stored if stored.dtype in FLOATS else stored.astype(np.float64)
    return len(values), rows, np.zeros(len(rows), np.int32), stored, 1


def stack(blocks: Sequence[Columns]) -> Any:
    """The blocks side by side, as a SciPy matrix."""
    heights, rows, columns, values, widths = zip(*blocks, strict=True)
    firsts = np.cumsum([0, *widths]).tolist()
    places = np.concatenate([own + first for own, first in zip(columns, firsts, strict=False)])
    entries = np.concatenate(values), (np.concatenate(rows), places)
    return sparse.coo_array(entries, shape=(heights[0], firsts[-1]))
