"""A fit of some rows of a ``Dataset``, as a fit of them all with weight 0 for the others."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._settings import Path
from ._target import Target


@dataclass(frozen=True)
class View:
    """Which rows of the stored array a ``Dataset`` has, in any order and any number of times."""

    rows: NDArray[np.intp]
    stored_rows: int

    def is_large(self) -> bool:
        """A pass reads every stored row, so a few rows are cheaper to copy."""
        return 8 * len(self.rows) >= self.stored_rows

    def has_repeats(self) -> bool:
        return bool(np.count_nonzero(self.spread(np.ones(len(self.rows), bool))) < len(self.rows))

    def spread(self, column: NDArray[Any]) -> NDArray[Any]:
        """A column of the view's rows, as one of the stored rows."""
        spread = np.zeros(self.stored_rows, column.dtype)
        spread[self.rows] = column
        return spread

    def spread_target(self, target: Target) -> Target | None:
        """``None`` if the repeats of a row differ in a way that one weight cannot express."""
        if self.has_repeats() and (target.clusters or target.weight_kind != "frequency"):
            return None
        weights = np.bincount(self.rows, target.weights, self.stored_rows).astype(np.float64)
        used = len(self.rows) if target.weights is None else int(np.count_nonzero(target.weights))
        spread = replace(
            target,
            values=self.spread(target.values),
            weights=weights,
            offsets=None if target.offsets is None else self.spread(target.offsets),
            repeats=None,
            clusters=tuple((name, self.spread(ids)) for name, ids in target.clusters),
            rows_used_and_dropped=(used, len(self.rows) - used),
        )
        if self.has_repeats():
            for given, kept in (target.values, spread.values), (target.offsets, spread.offsets):
                if given is not None and kept is not None and (kept[self.rows] != given).any():
                    return None
            # A sum would hide a weight that must be refused.
            if target.weights is not None and (target.weights < 0).any():
                return None
        return spread

    def spread_path(self, path: Path, folds: NDArray[np.uint32]) -> Path:
        return replace(path, folds=None, groups=None, fold_of_each_row=self.spread(folds))
