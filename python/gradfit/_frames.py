"""The columns of a pandas, polars, Arrow or Dask table, and their names."""

import numbers
from typing import Any

import numpy as np

from ._lazy import is_lazy_frame


def as_frame(X: Any) -> Any:
    """An Arrow table as a pandas one, which keeps its types, and a tensor as an array."""
    if type(X) is np.ndarray:
        return X
    if hasattr(X, "detach") and hasattr(X, "is_floating_point"):
        return of_tensor(X)
    if not type(X).__module__.startswith("pyarrow") or not hasattr(X, "column_names"):
        return X
    try:
        return X.to_pandas(date_as_object=False)
    except ImportError:
        if all(str(kind).startswith(("int", "uint", "float", "double")) for kind in X.schema.types):
            return np.asarray(X)
        raise


def of_tensor(tensor: Any) -> Any:
    """PyTorch's, without a copy unless NumPy lacks its type."""
    if tensor.device.type != "cpu":
        raise ValueError(f"a tensor on {tensor.device} cannot be read; pass its .cpu()")
    is_short = tensor.is_floating_point() and tensor.element_size() < 4
    return (tensor.detach().float() if is_short else tensor.detach()).numpy()


def column(X: Any, place: int) -> Any:
    if is_lazy_frame(X):
        return X[X.columns[place]]
    return X.iloc[:, place] if hasattr(X, "iloc") else X[:, place]


def default_names(columns: int) -> list[str]:
    """What the command line calls columns without a header."""
    return [str(place + 1) for place in range(columns)]


def numbered_labels(X: Any) -> list[int] | None:
    """The labels of a frame's columns, if they are distinct integers."""
    labels = list(getattr(X, "columns", ()))
    are_integers = all(isinstance(label, numbers.Integral) for label in labels)
    return labels if labels and are_integers and len(set(labels)) == len(labels) else None


def column_names(header: Any) -> list[str]:
    """Labels that only count the columns from 0 are no names."""
    labels = list(getattr(header, "columns", ()))
    is_numbered = numbered_labels(header) not in (None, list(range(len(labels))))
    if labels and (is_numbered or all(isinstance(label, str) for label in labels)):
        return [str(label) for label in labels]
    return default_names(len(labels) or header.shape[1])
