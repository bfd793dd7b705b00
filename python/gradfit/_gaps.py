"""Leaving out the rows of a table that have a missing value, as a fit of a file does."""

from typing import Any

import numpy as np

from . import _native
from ._frames import column
from ._lazy import as_array, is_dask
from ._schema import table_of
from ._table import Table
from ._target import floats, target_names
from ._warnings import warn


def without_gaps(X: Any, y: Any, name: str, weights: Any, imputes: bool) -> Any:
    """The weights, with 0 for each row that lacks a value. ``None`` if no row does."""
    y = y if hasattr(y, "shape") else np.asarray(y)
    targets = [column(y, at) for at in range(y.shape[1])] if len(y.shape) == 2 else [y]
    if is_dask(X):
        kept = as_array(X.notnull().all(axis=1))
        for own in filter(lambda own: is_dask(own) and hasattr(own, "notnull"), targets):
            kept &= as_array(own.notnull())
        if not (lost := len(kept) - int(kept.sum())):
            return None
        warn(f"dropped {lost} of {len(kept)} rows for missing values")
        return kept * (1.0 if weights is None else as_array(weights))
    features = table_of(X)
    names = [] if imputes else features.names
    columns = [
        *map(features.values, range(len(names))),
        *(np.asarray(own) if is_dask(own) else own for own in targets),
    ]
    table = Table([*names, *(target_names(y) or [name])], len(X), columns.__getitem__)
    kept, doubts = _native.rows_without_gaps(table)
    for doubt in doubts:
        warn(doubt)
    given = floats("sample_weight", weights, len(X))
    return None if kept.all() else np.where(kept, 1.0 if given is None else given, 0.0)
