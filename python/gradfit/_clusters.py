"""Clusters' labels as the ids that the native code reads, which are alike wherever rows lie."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from . import _native
from ._lazy import is_dask, is_lazy_frame
from ._target import label_text

Ids = NDArray[np.uint64]


@dataclass(frozen=True)
class Clusters:
    """One or two ways of grouping the rows."""

    names: list[str]
    columns: list[Any]

    @classmethod
    def of(cls, cluster: Any) -> Self:
        """From a label for each row, from a list of two such columns, or from a table of them."""
        if isinstance(cluster, str):
            raise TypeError(f"cluster takes a label for each row, such as frame[{cluster!r}]")
        if cluster is None:
            columns = []
        elif hasattr(cluster, "columns"):
            columns = [cluster[name] for name in cluster.columns]
        elif isinstance(cluster, list | tuple) and cluster and is_column(cluster[0]):
            columns = list(cluster)
        else:
            array = cluster if hasattr(cluster, "shape") else np.array(cluster, object)
            columns = list(array.T) if len(array.shape) == 2 else [array]
        if cluster is not None and len(columns) not in (1, 2):
            raise ValueError(f"cluster takes one column or two, not {len(columns)}")
        spare = ["cluster"] if len(columns) == 1 else ["cluster 1", "cluster 2"]
        names = [name_of(column) or name for column, name in zip(columns, spare, strict=False)]
        return cls(names, columns)


def is_column(value: Any) -> bool:
    return is_dask(value) or np.ndim(value) > 0


def name_of(column: Any) -> str | None:
    """A Dask array has a name too, but that is a hash."""
    name = None if hasattr(column, "chunks") else getattr(column, "name", None)
    return name if isinstance(name, str) else None


def lazy_ids(labels: Any) -> Any:
    """A Dask array if the labels are lazy."""
    if is_lazy_frame(labels):
        return labels.map_partitions(ids, meta=np.empty(0, np.uint64))
    return labels.map_blocks(ids, meta=np.empty(0, np.uint64)) if is_dask(labels) else ids(labels)


def ids(labels: Any) -> Ids:
    """Those that the command gives the same labels in a file."""
    values = np.asarray(labels)
    if values.ndim != 1:
        raise ValueError(f"cluster needs a label for each row, but has the shape {values.shape}")
    is_absent = labels.isna().any() if hasattr(labels, "isna") else np.ma.is_masked(labels)
    if is_absent or np.any(values != values) or (values.dtype == object and None in values):
        raise ValueError("cluster has missing labels; fill them, or leave out their rows")
    if values.dtype.kind in "iu":
        return values.astype(np.int64).view(np.uint64)
    codes: dict[object, int] = {}
    rows = np.array([codes.setdefault(label, len(codes)) for label in values.tolist()], np.intp)
    return np.array(_native.cluster_ids([*map(label_text, codes)]), np.uint64)[rows]
