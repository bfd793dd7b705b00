"""Features: borrowed from NumPy, and kept on a device."""

from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray
from scipy.sparse import issparse
from sklearn.utils.validation import check_array

from ._devices import place
from ._frames import as_frame, column_names
from ._schema import Schema
from ._settings import Backend, Placement
from ._sparse import as_csr, is_sparse
from ._target import refuse_masked
from ._view import View


class Dataset:
    """Features that stay on the device from one fit to the next. Pass it in place of ``X``.

    The first fit on a GPU uploads the rows, and their device memory is freed with this object.
    A float32 or float64 array is borrowed, not copied, so do not write to it meanwhile.

    ``data[rows]`` is a ``Dataset`` that shares the upload, so the folds of ``GridSearchCV`` stay on
    the device too.

    Parameters
    ----------
    X : array-like of shape (n_samples, n_features)
        An array, a SciPy sparse matrix, or a pandas or polars frame, whose column names are kept.
        A column of categories or of text becomes indicators.
    backend, device, gpu_memory
        As for the estimators. They apply to every fit of these rows.
    """

    def __init__(
        self,
        X: Any,
        *,
        backend: Backend = "auto",
        device: int | str | None = None,
        gpu_memory: int | None = None,
    ) -> None:
        self._open(as_frame(X), Placement(backend, device, gpu_memory))

    def _open(
        self,
        X: Any,
        placement: Placement,
        rows: NDArray[np.intp] | None = None,
        imputes: bool = False,
    ) -> None:
        refuse_masked("X", X)
        self._schema = Schema.learn(X, imputes)
        features = X if self._schema is None else self._schema.apply(X, was_learnt=True)
        self._array = as_matrix(features, least_rows=1)
        self._placement = placement
        # scikit-learn reads the names of the columns from this.
        self._header = X if hasattr(X, "columns") or self._schema else self._array
        self._names = column_names(X) if hasattr(X, "columns") else None
        if self._schema is not None:
            self._names = self._schema.feature_names()
        self._native = place(self._array, self._names, placement)
        self._view = None if rows is None else View(rows, self._array.shape[0])

    @property
    def shape(self) -> tuple[int, ...]:
        """The numbers of rows and of columns."""
        return len(self), self._array.shape[1]

    def __len__(self) -> int:
        return int(self._array.shape[0]) if self._view is None else len(self._view.rows)

    def __getitem__(self, key: Any) -> Any:
        """Whole rows, by a slice, indices or a mask, as a ``Dataset``. Anything else as NumPy's."""
        chosen, *columns = key if isinstance(key, tuple) and key else (key,)
        if all(
            part is ... or (isinstance(part, slice) and part == slice(None)) for part in columns
        ):
            if isinstance(chosen, int | np.integer):
                return self._array[chosen if self._view is None else self._view.rows[chosen]]
            rows = (np.arange(len(self)) if self._view is None else self._view.rows)[chosen]
            if rows.ndim == 1 and len(columns) <= 1:
                view = object.__new__(type(self))
                vars(view).update(vars(self), _view=View(rows, self._array.shape[0]))
                return view
        return self._matrix()[key]

    def _matrix(self) -> Any:
        """Its own rows, which stay sparse if they are."""
        return self._array if self._view is None else self._array[self._view.rows]

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        rows = self._matrix()
        array: NDArray[Any] = rows.toarray() if issparse(rows) else rows
        return array.astype(dtype or array.dtype, copy=bool(copy) and self._view is None)

    def __getstate__(self) -> tuple[Any, ...]:
        rows = () if self._view is None else (self._view.rows,)
        return self._header, self._placement, *rows

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        self._open(*state)

    def __repr__(self) -> str:
        rows, columns = self.shape
        backend = self._placement.backend
        return f"Dataset({rows} x {columns} {self._array.dtype}, backend={backend!r})"


def as_dataset(X: Any, placement: Placement, imputes: bool = False) -> Dataset:
    """``X`` on the device that an estimator's parameters ask for."""
    if not isinstance(X, Dataset):
        data = object.__new__(Dataset)
        data._open(as_frame(X), placement, imputes=imputes)
        return data
    for name, wanted in vars(placement).items():
        given = getattr(X._placement, name)
        if wanted not in (given, getattr(Placement(), name)):
            raise ValueError(
                f"the estimator has {name}={wanted!r}, but the Dataset has {name}={given!r}; "
                "set it on the Dataset alone"
            )
    return X


def as_matrix(X: Any, least_rows: int = 0) -> NDArray[Any]:
    """Float32 or float64 rows, in any memory order, copied only if they are of another type.

    The native code finds values that are not finite as it reads, so no pass is spent on that.
    Sparse rows come back as a SciPy matrix.
    """
    if is_sparse(X):
        compressed: NDArray[Any] = as_csr(X, least_rows)
        return compressed
    refuse_masked("X", X)
    array: NDArray[Any] = X
    is_plain = type(X) is np.ndarray and X.ndim == 2 and X.size > 0
    if is_plain and X.dtype == np.float16:
        array = X.astype(np.float32)
    elif not (is_plain and X.dtype in (np.float64, np.float32)):
        array = check_array(
            X,
            dtype=[np.float64, np.float32],
            ensure_all_finite=False,
            ensure_min_samples=least_rows,
            input_name="X",
        )
    return np.require(array, requirements="A")
