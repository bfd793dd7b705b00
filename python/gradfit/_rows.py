"""The rows of a fit, in this process or on a cluster."""

import sys
from collections.abc import Callable
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from . import _native
from ._dataset import as_dataset
from ._settings import Options, Placement
from ._target import Columns, Encoding


class Rows(Protocol):
    header: Any
    """An array or frame with the columns of the features."""

    def each_part(self, measure: Callable[[Columns], NDArray[Any]]) -> list[NDArray[Any]]:
        """Calls ``measure`` wherever some of the rows are."""

    def fit(self, options: Options, encoding: Encoding) -> _native.Fit: ...


class LocalRows:
    def __init__(self, X: Any, y: Any, weights: Any, offsets: Any, placement: Placement) -> None:
        self.data = as_dataset(X, placement)
        self.header = self.data._header
        self.columns = Columns.checked(len(self.data), y, weights, offsets)

    def each_part(self, measure: Callable[[Columns], NDArray[Any]]) -> list[NDArray[Any]]:
        return [measure(self.columns)]

    def fit(self, options: Options, encoding: Encoding) -> _native.Fit:
        return _native.fit(options, self.data._native, encoding.encode(self.columns))


def is_dask(value: Any) -> bool:
    """Whether this is a Dask collection. Dask is optional, and slow to import."""
    dask = sys.modules.get("dask")
    return dask is not None and bool(dask.is_dask_collection(value))


def as_array(value: Any) -> Any:
    """A NumPy or Dask array, so that arithmetic goes by position and not by a series' index."""
    if not is_dask(value):
        return np.asarray(value)
    return value.to_dask_array(lengths=True) if hasattr(value, "to_dask_array") else value


def gather(X: Any, y: Any, weights: Any, offsets: Any, placement: Placement) -> Rows:
    if not is_dask(X):
        return LocalRows(X, y, weights, offsets, placement)
    from ._dask.rows import DaskRows

    return DaskRows(X, y, weights, offsets, placement)
