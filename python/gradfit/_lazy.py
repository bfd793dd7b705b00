"""Values that may be Dask collections. Dask is optional, and slow to import."""

import sys
from typing import Any

import numpy as np

from ._warnings import warn

# The tasks that give a partition's rows in whatever order they arrive.
UNORDERED = ("diskshuffle", "p2p")


def is_dask(value: Any) -> bool:
    dask = sys.modules.get("dask")
    return dask is not None and bool(dask.is_dask_collection(value))


def is_lazy_frame(value: Any) -> bool:
    return is_dask(value) and hasattr(value, "to_dask_array")


def as_array(value: Any) -> Any:
    """A NumPy or Dask array, so that arithmetic goes by position and not by a series' index."""
    if not is_dask(value):
        return value if np.ma.is_masked(value) else np.asarray(value)
    return value.to_dask_array(lengths=True) if is_lazy_frame(value) else value


def shuffles(value: Any) -> frozenset[str]:
    """The steps after which a collection's rows have another order each time it is computed."""
    if not is_dask(value):
        return frozenset()
    graph = (value.optimize() if is_lazy_frame(value) else value).__dask_graph__()
    names = {str(key[0] if isinstance(key, tuple) else key) for key in graph}
    return frozenset(name for name in names if any(step in name for step in UNORDERED))


def together(*values: Any, always: bool = False) -> list[Any]:
    """The values, with their rows in the same order.

    Computed apart, each column of a frame gets a shuffle of its own. Frames are therefore
    persisted in one go: ``always``, or else only where they are shuffled.
    """
    columns = [v for v in values if is_dask(v) or hasattr(v, "__len__")]
    if len(columns) < 2 or not any(map(is_dask, columns)):
        return list(values)
    frames = [v for v in columns if is_lazy_frame(v)]
    if len(frames) < len(columns) and len(set(map(shuffles, columns))) > 1:
        warn(
            "Dask shuffles these inputs separately, so their rows may not be paired; pass columns "
            "of one frame as they are, or persist() the frame before taking arrays from it"
        )
    if not (always and len(frames) > 1) and not any(map(shuffles, frames)):
        return list(values)
    persisted = iter(sys.modules["dask"].persist(*frames))
    return [next(persisted) if is_lazy_frame(value) else value for value in values]
