"""The distinct labels of some rows, and a number for each row from its label."""

from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from . import _native

Floats = NDArray[np.float64]


class Labels(Protocol):
    """A row of weight 0 is dropped, whatever its label."""

    distinct: NDArray[Any]
    """In rising order. If there are far too many to be classes, some may be missing."""

    def totals(self, classes: NDArray[Any]) -> Floats:
        """The weight of each class."""

    def recode(self, classes: NDArray[Any], values: Floats) -> Floats:
        """For each row, the value of its class."""


def rising_values(values: NDArray[Any]) -> NDArray[Any]:
    """The distinct values. On some processors, NumPy sorts negative float16 numbers wrongly."""
    wide = values.astype(np.float32) if values.dtype == np.float16 else values
    return np.unique(wide).astype(values.dtype, copy=False)


def labels_of(y: NDArray[Any], weights: Floats | None, threads: int | None) -> Labels:
    if y.dtype.kind in "biuf" and y.itemsize <= 8:
        return NumericLabels(y, weights, threads)
    return SortedLabels(y, weights)


class NumericLabels:
    """One native pass finds the labels and their weights."""

    def __init__(self, y: NDArray[Any], weights: Floats | None, threads: int | None) -> None:
        self.y, self.threads = np.require(y, requirements=["C", "A"]), threads
        self.bits = self.y.view(f"u{y.itemsize}")
        tally = _native.tally(self.bits, weights, threads)
        self.found_bits = [bits for bits, _ in tally]
        self.found_weights = [weight for _, weight in tally]
        self.found = np.array(self.found_bits, self.bits.dtype).view(y.dtype)
        self.distinct = rising_values(self.found)

    def totals(self, classes: NDArray[Any]) -> Floats:
        indices = np.searchsorted(classes, self.found)
        return np.bincount(indices, self.found_weights, len(classes)).astype(np.float64)

    def recode(self, classes: NDArray[Any], values: Floats) -> Floats:
        wanted = values[np.searchsorted(classes, self.found)]
        if self.y.dtype == np.float64 and wanted.tobytes() == self.found.tobytes():
            return self.y
        pairs = list(zip(self.found_bits, wanted.tolist(), strict=True))
        return _native.recode(self.bits, pairs, self.threads)


class SortedLabels:
    """Text, and whatever else NumPy can sort."""

    def __init__(self, y: NDArray[Any], weights: Floats | None) -> None:
        self.y, self.weights = y, weights
        self.used = slice(None) if weights is None else weights != 0
        try:
            self.distinct = rising_values(y[self.used])
        except TypeError as error:
            raise ValueError(
                "Unknown label type: y has missing values, or mixes text with numbers"
            ) from error

    def totals(self, classes: NDArray[Any]) -> Floats:
        weights = None if self.weights is None else self.weights[self.used]
        return np.bincount(self.indices(classes), weights, len(classes)).astype(np.float64)

    def recode(self, classes: NDArray[Any], values: Floats) -> Floats:
        recoded = np.zeros(len(self.y))
        recoded[self.used] = values[self.indices(classes)]
        return recoded

    def indices(self, classes: NDArray[Any]) -> NDArray[np.intp]:
        if len(classes) == 2:  # A comparison is several times faster than a search.
            return np.asarray(self.y[self.used] == classes[1], np.intp)
        return np.searchsorted(classes, self.y[self.used])
