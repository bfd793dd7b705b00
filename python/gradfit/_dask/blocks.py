"""Dask collections as blocks of whole rows."""

from typing import Any

import dask.array as da
import numpy as np

from .._lazy import as_array, is_dask
from .._predict import Predictor
from .._target import check_length, target_names


def header(X: Any) -> Any:
    """An array or frame with the columns of ``X`` and no rows."""
    if X.ndim != 2:
        raise ValueError(f"X must have 2 dimensions, not {X.ndim}")
    return X.head(0, compute=False)._meta if hasattr(X, "columns") else np.empty((0, X.shape[1]))


def with_known_lengths(value: Any) -> Any:
    array = as_array(value)
    # Finding the lengths changes an array in place.
    return array.copy().compute_chunk_sizes() if np.isnan(array.size) else array


def matrix(X: Any) -> Any:
    return with_known_lengths(X).rechunk({1: -1})


def column(name: str, values: Any, X: Any) -> Any:
    """``values`` in the blocks of the matrix ``X``."""
    if values is None:
        return None
    values = with_known_lengths(values)
    if values.ndim == 0:
        return da.full(len(X), values, chunks=X.chunks[:1])
    if name == "y" and target_names(values):
        check_length(name, values[:, 0], len(X))
        chunks = (X.chunks[0], -1)
        return values.rechunk(chunks) if is_dask(values) else da.from_array(values, chunks)
    if values.shape[1:] == (1,):
        values = values[:, 0]
    check_length(name, values, len(X))
    return values.rechunk(X.chunks[:1]) if is_dask(values) else da.from_array(values, X.chunks[:1])


def predict(predictor: Predictor, X: Any, offset: Any) -> Any:
    """A lazy array of predictions, in the blocks of ``X``."""
    # Rows are paired with nothing unless there is an offset, so their number may stay unknown.
    X = matrix(X) if offset is not None or hasattr(X, "columns") else X.rechunk({1: -1})
    offset = column("offset", offset, X)
    example = predictor(np.zeros((1, X.shape[1])))
    arguments = [X, "ij"] if offset is None else [X, "ij", offset, "i"]
    return da.blockwise(
        predictor,
        "ik"[: example.ndim],
        *arguments,
        new_axes=dict(zip("k", example.shape[1:], strict=False)),
        concatenate=True,
        align_arrays=False,
        meta=example[:0],
    )
