"""Dates and durations as numbers, in a unit that is learnt at the fit."""

from typing import Any

import numpy as np

from ._lazy import is_dask


def without_zone(values: Any) -> Any:
    """Values with a NumPy type, if they are times."""
    dtype = getattr(values, "dtype", None)
    if getattr(dtype, "tz", None) is not None:
        return values.dt.tz_convert(None)
    # Those of polars, and of pandas where Arrow holds them.
    is_foreign = not isinstance(dtype, np.dtype) and not is_dask(values)
    if is_foreign and hasattr(dtype, "time_unit"):
        return np.asarray(values)
    if is_foreign and hasattr(dtype, "pyarrow_dtype") and dtype.kind in "mM":
        return np.asarray(values.array.__arrow_array__())
    return values


def unit_of(values: Any) -> str | None:
    """Such as ``s`` for durations and ``s since 1970`` for dates."""
    dtype = getattr(without_zone(values), "dtype", None)
    if not isinstance(dtype, np.dtype) or dtype.kind not in "mM":
        return None
    unit = np.datetime_data(dtype)[0]
    return f"{unit} since 1970" if dtype.kind == "M" else unit


def in_unit(name: str, values: Any, unit: str | None) -> Any:
    """Times as numbers in the ``unit`` of the fit, with NaN for NaT. Numbers stay as they are."""
    found = unit_of(values)
    if found is None or unit is None:
        return values
    length, _, year = unit.partition(" since ")
    if bool(year) != (" since " in found):
        raise ValueError(f"{name} is in {found}, but in the fit it was in {unit}")
    values = without_zone(values)
    elapsed = values - np.datetime64(year) if year else values
    return elapsed / np.ones((), f"timedelta64[{length}]")[()]
