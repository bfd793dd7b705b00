"""The rows of a fit, in this process or on a cluster."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from . import _native
from ._clusters import Clusters, ids
from ._dataset import Dataset, as_matrix
from ._devices import place
from ._settings import Options, Path
from ._target import Columns, Encoding, Target, check_length
from ._view import View


class Rows(Protocol):
    header: Any
    """An array or frame with the columns of the features."""
    has_offsets: bool

    def each_part(self, measure: Callable[[Columns], NDArray[Any]]) -> list[NDArray[Any]]:
        """Calls ``measure`` wherever some of the rows are."""

    def __len__(self) -> int: ...

    def matrix(self) -> Any:
        """The features, as a NumPy, SciPy or Dask array."""

    def all_columns(self) -> Columns:
        """Those of all the rows, in this process."""

    def add_clusters(self, clusters: Clusters) -> None: ...

    def fit(self, options: Options, encoding: Encoding) -> _native.Fit: ...

    def cross_validate(self, options: Options, path: Path, encoding: Encoding) -> _native.Fit: ...


class LocalRows:
    def __init__(self, data: Dataset, columns: Columns) -> None:
        self.data, self.header, self.columns = data, data._header, columns
        self.has_offsets = columns.offsets is not None

    def each_part(self, measure: Callable[[Columns], NDArray[Any]]) -> list[NDArray[Any]]:
        return [measure(self.columns)]

    def __len__(self) -> int:
        return len(self.data)

    def matrix(self) -> Any:
        return self.data._matrix()

    def all_columns(self) -> Columns:
        return self.columns

    def add_clusters(self, clusters: Clusters) -> None:
        ways = [ids(column) for column in clusters.columns]
        for way in ways:
            check_length("cluster", way, len(self))
        self.columns = replace(self.columns, clusters=np.column_stack(ways))

    def fit(self, options: Options, encoding: Encoding) -> _native.Fit:
        target, solve = encoding.encode(self.columns), partial(_native.fit, options)
        view = None if encoding.several else self.shared_view(options)
        fit = None if view is None else self.on_stored_rows(view, solve, target)
        return fit or solve(self.own_rows(), target)

    def cross_validate(self, options: Options, path: Path, encoding: Encoding) -> _native.Fit:
        target, view, fit = encoding.encode(self.columns), self.shared_view(options), None
        # The repeats of a row may lie in different folds.
        if view is not None and not view.has_repeats() and path.splits is None:
            folds = path.fold_of_each_row
            if folds is None:
                folds = _native.deal_folds(options, path, target)
            if folds is not None:
                solve = partial(_native.cross_validate, options, view.spread_path(path, folds))
                fit = self.on_stored_rows(view, solve, target)
        return fit or _native.cross_validate(options, path, self.own_rows(), target)

    def shared_view(self, options: Options) -> View | None:
        """The view, if it is fitted where it lies. Sgd and a bootstrap go by a row's place."""
        view = self.data._view if options.bootstrap is None else None
        return view if view is not None and view.is_large() and options.solver != "sgd" else None

    def on_stored_rows(
        self, view: View, solve: Callable[[_native.Dataset, Target], _native.Fit], target: Target
    ) -> _native.Fit | None:
        spread = view.spread_target(target)
        try:
            return None if spread is None else solve(self.data._native, spread)
        except _native.DivergenceError:
            raise
        except ValueError:
            # The message counts the stored rows. A copy is refused in the view's own terms.
            return None

    def own_rows(self) -> _native.Dataset:
        data = self.data
        if data._view is None:
            return data._native
        return place(as_matrix(data._matrix(), least_rows=1), data._names, data._placement)
