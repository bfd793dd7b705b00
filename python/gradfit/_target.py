"""The target, weights and offsets of some rows, and their encoding for the native code."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.utils.validation import check_array, column_or_1d

from . import _native
from ._labels import Floats, Labels, labels_of


@dataclass(frozen=True)
class Columns:
    """What a fit knows of each row besides its features."""

    y: NDArray[Any]
    weights: Floats | None
    offsets: Floats | None
    threads: int | None
    clusters: NDArray[np.uint64] | None = None
    """Rows x ways."""

    @classmethod
    def checked(cls, rows: int, y: Any, weights: Any, offsets: Any, threads: int | None) -> Self:
        """Checks types and shapes. The native code checks values."""
        weights, offsets = floats("sample_weight", weights, rows), floats("offset", offsets, rows)
        refuse_masked("y", y, weights)
        if target_names(y):
            kinds = [np.float64, np.float32]
            y = check_array(y, dtype=kinds, ensure_all_finite=False, ensure_min_samples=0)
            check_length("y", y[:, 0], rows)
            return cls(np.require(y, requirements="A"), weights, offsets, threads)
        if not (type(y) is np.ndarray and y.ndim == 1 and y.dtype.kind in "biuf"):
            y = column_or_1d(y, warn=True)
        check_length("y", y, rows)
        return cls(y, weights, offsets, threads)

    @cached_property
    def labels(self) -> Labels:
        return labels_of(self.y, self.weights, self.threads)

    def numbers(self) -> Floats:
        y = np.require(self.y, requirements=["C", "A"])
        y = y.view(np.uint8) if y.dtype == np.bool_ else y
        if y.dtype == np.float32 or (y.dtype.kind in "iu" and y.dtype.isnative):
            return _native.widen(y, self.threads)
        return np.require(y, np.float64)


@dataclass(frozen=True)
class Target:
    """A response, as the native code reads it. With ``labels``, the values index them."""

    name: str
    values: Floats
    labels: list[str] | None
    weights: Floats | None
    offsets: Floats | None
    repeats: Floats | None = None
    """With class weights, the weights without them."""
    several: _native.Dataset | None = None
    """In place of ``values``, the columns of several targets."""
    rows_used_and_dropped: tuple[int, int] | None = None
    """For the report, where these are not the rows that the user passed."""
    weight_kind: str = "frequency"
    clusters: tuple[tuple[str, NDArray[np.uint64]], ...] = ()
    """For each way, its name and each row's id."""


@dataclass(frozen=True)
class Encoding:
    """How columns become a response. Every partition of a fit uses the same one."""

    family: str
    name: str
    classes: NDArray[Any] | None = None
    class_weights: Floats | None = None
    several: list[str] | None = None
    """The names of the targets, where there is more than one."""
    weight_kind: str = "frequency"
    cluster_names: tuple[str, ...] = ()

    def encode(self, columns: Columns) -> Target:
        ways = () if columns.clusters is None else columns.clusters.T
        ids = [np.require(way, np.uint64, ["C", "A"]) for way in ways]
        clusters = tuple(zip(self.cluster_names, ids, strict=True))
        return replace(self.of_values(columns), weight_kind=self.weight_kind, clusters=clusters)

    def of_values(self, columns: Columns) -> Target:
        weights, repeats = columns.weights, None
        if self.several:
            table = _native.Dataset(columns.y, self.several, "cpu", None, None)
            return Target(self.several[0], np.empty(0), None, weights, columns.offsets, None, table)
        if self.classes is None:
            values, labels = columns.numbers(), None
        else:
            indices = np.arange(len(self.classes), dtype=np.float64)
            values = columns.labels.recode(self.classes, indices)
            labels = [label_text(label) for label in self.classes.tolist()]
            if self.class_weights is not None and labels:
                by_class = columns.labels.recode(self.classes, self.class_weights)
                # Class weights say how much a row matters, and not how often it occurs.
                repeats = np.ones(len(values)) if weights is None else weights
                weights = by_class * repeats
        return Target(self.name, values, labels, weights, columns.offsets, repeats)


def target_names(y: Any) -> list[str] | None:
    """The names of the columns of ``y``, if it has several."""
    shape: Any = np.shape(y[:1]) if isinstance(y, list | tuple) else getattr(y, "shape", ())
    if len(shape) != 2 or shape[1] < 2:
        return None
    labels = list(getattr(y, "columns", ()))
    if all(isinstance(label, str) for label in labels) and len(set(labels)) == shape[1]:
        return labels
    return [f"y{place + 1}" for place in range(shape[1])]


def check_length(name: str, column: Any, rows: int) -> None:
    if column.shape != (rows,):
        raise ValueError(f"X has {rows} rows, but {name} has the shape {column.shape}")


def masked_as_nan(values: Any) -> Any:
    """NaN is refused later, in any row that has weight."""
    return values.astype(np.float64).filled(np.nan) if np.ma.is_masked(values) else values


def refuse_masked(name: str, values: Any, weights: Any = None) -> None:
    """Any conversion would put the fill values in place of masked ones."""
    if not (isinstance(values, np.ma.MaskedArray) and np.ma.is_masked(values)):
        return
    masked = np.ma.getmaskarray(values).reshape(len(values), -1).any(axis=1)
    if weights is None or np.any(masked & (np.asarray(weights) != 0)):
        raise ValueError(f"{name} has masked values; fill them, or leave out their rows")


def floats(name: str, values: Any, rows: int) -> Floats | None:
    """A number for each row, from as many numbers or from one."""
    if values is None:
        return None
    if np.isscalar(values):
        values = np.full(rows, values)
    column = values = masked_as_nan(values)
    if not (type(values) is np.ndarray and values.ndim == 1 and values.dtype == np.float64):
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


def distinct_labels(columns: Columns) -> NDArray[Any]:
    return columns.labels.distinct


def class_totals(columns: Columns, classes: NDArray[Any]) -> Floats:
    return columns.labels.totals(classes)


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
