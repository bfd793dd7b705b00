"""Dates and durations as numbers, in a unit that is learnt at the fit."""

from typing import Any

import numpy as np

from ._lazy import is_dask
from ._warnings import warn

LENGTHS = ("Y", "M", "W", "D", "h", "m", "s", "ms", "us", "ns", "ps", "fs", "as")


def without_zone(values: Any) -> Any:
    """Values with a NumPy type, if they are times."""
    dtype = getattr(values, "dtype", None)
    if getattr(dtype, "tz", None) is not None:
        return values.dt.tz_convert(None)
    # Those of polars, and of pandas where Arrow holds them.
    is_foreign = not isinstance(dtype, np.dtype) and not is_dask(values)
    if is_foreign and (hasattr(dtype, "time_unit") or str(dtype) == "Date"):
        return np.asarray(values)
    if is_foreign and hasattr(dtype, "pyarrow_dtype") and values.dtype.kind in "mM":
        return np.asarray(values.array.__arrow_array__())
    return values


def unit_of(values: Any) -> str | None:
    """Such as ``s`` for durations and ``s since 1970`` for dates."""
    dtype = getattr(without_zone(values), "dtype", None)
    if not isinstance(dtype, np.dtype) or dtype.kind not in "mM":
        return None
    unit = np.datetime_data(dtype)[0]
    if unit == "generic":
        return None
    return f"{unit} since 1970" if dtype.kind == "M" else unit


def in_unit(name: str, values: Any, unit: str | None) -> Any:
    """Times as numbers in the ``unit`` of the fit, with NaN for NaT. Numbers stay as they are."""
    found = unit_of(values)
    if found is None:
        if values is not None and unit is not None and unit.split()[0] in LENGTHS:
            warn(f"{name} holds plain numbers, which are taken to be in {unit}, as in the fit")
        return values
    if unit is None:
        warn(f"{name} is counted in {found}, and the model knows no unit for it")
        unit = found
    length, _, year = unit.partition(" since ")
    if bool(year) != (" since " in found) or length not in LENGTHS:
        raise ValueError(f"{name} is in {found}, but in the fit it was in {unit}")
    values = without_zone(values)
    elapsed = values - np.datetime64(year) if year else values
    # Brought to a finer unit as integers, distant times would overflow.
    own, wanted = (np.ones((), f"timedelta64[{text.split()[0]}]")[()] for text in (found, length))
    return elapsed / own * (own / wanted) if own > wanted else elapsed / wanted
