"""The target, weights and offsets of some rows, and their encoding for the native code."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.utils.validation import check_array, column_or_1d

Floats = NDArray[np.float64]


@dataclass(frozen=True)
class Columns:
    """What a fit knows of each row besides its features."""

    y: NDArray[Any]
    weights: Floats | None
    offsets: Floats | None

    @classmethod
    def checked(cls, rows: int, y: Any, weights: Any, offsets: Any) -> Self:
        """Checks types and shapes. The native code checks values."""
        y = column_or_1d(y, warn=True)
        check_length("y", y, rows)
        return cls(y, floats("sample_weight", weights, rows), floats("offset", offsets, rows))


@dataclass(frozen=True)
class Target:
    """A response, as the native code reads it. With ``labels``, the values index them."""

    name: str
    values: Floats
    labels: list[str] | None
    weights: Floats | None
    offsets: Floats | None


@dataclass(frozen=True)
class Encoding:
    """How columns become a response. Every partition of a fit uses the same one."""

    family: str
    name: str
    classes: NDArray[Any] | None = None
    class_weights: Floats | None = None

    def encode(self, columns: Columns) -> Target:
        weights = columns.weights
        if self.classes is None:
            values, labels = columns.y, None
        else:
            values = class_indices(columns, self.classes)
            labels = [label_text(label) for label in self.classes.tolist()]
            if self.class_weights is not None and labels:
                by_class = self.class_weights[values]
                weights = by_class if weights is None else by_class * weights
        values = np.require(values, np.float64, ["C", "A"])
        return Target(self.name, values, labels, weights, columns.offsets)


def check_length(name: str, column: Any, rows: int) -> None:
    if column.shape != (rows,):
        raise ValueError(f"X has {rows} rows, but {name} has the shape {column.shape}")


def floats(name: str, values: Any, rows: int) -> Floats | None:
    """A number for each row, from as many numbers or from one."""
    if values is None:
        return None
    if np.isscalar(values):
        values = np.full(rows, values)
    column = check_array(
        values,
        dtype=np.float64,
        ensure_2d=False,
        ensure_all_finite=False,
        ensure_min_samples=0,
        input_name=name,
    )
    check_length(name, column, rows)
    return np.require(column, np.float64, ["C", "A"])


def used_rows(columns: Columns) -> slice | NDArray[np.bool_]:
    """A row of weight 0 is dropped, whatever its label."""
    return slice(None) if columns.weights is None else columns.weights != 0


def distinct_labels(columns: Columns) -> NDArray[Any]:
    try:
        return np.unique(columns.y[used_rows(columns)])
    except TypeError as error:
        raise ValueError(
            "Unknown label type: y has missing values, or mixes text with numbers"
        ) from error


def class_indices(columns: Columns, classes: NDArray[Any]) -> NDArray[np.intp]:
    used = used_rows(columns)
    indices = np.zeros(len(columns.y), np.intp)
    if len(classes) == 2:  # A comparison is several times faster than a search.
        indices[used] = columns.y[used] == classes[1]
    else:
        indices[used] = np.searchsorted(classes, columns.y[used])
    return indices


def class_totals(columns: Columns, classes: NDArray[Any]) -> Floats:
    """The weight of each class."""
    totals = np.bincount(class_indices(columns, classes), columns.weights, len(classes))
    return totals[: len(classes)].astype(np.float64)


def label_text(label: object) -> str:
    """A label as a data file would spell it, so that 1.0 is ``1``."""
    return str(int(label) if isinstance(label, float) and label.is_integer() else label)


def labels_from_text(texts: list[str]) -> NDArray[Any]:
    """Numbers or booleans where every label spells one, and otherwise the text."""
    for parse in (int, float, {"False": False, "True": True}.__getitem__):
        try:
            labels = [parse(text) for text in texts]
        except (ValueError, KeyError):
            continue
        if [label_text(label) for label in labels] == texts and np.isfinite(labels).all():
            return np.array(labels)
    return np.array(texts)
