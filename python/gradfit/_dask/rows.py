"""The rows of a fit, as Dask holds them."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import dask
import dask.array as da
import numpy as np
from distributed import Client, get_client
from numpy.typing import NDArray

from .. import _native
from .._clusters import Clusters, lazy_ids
from .._frames import column_names
from .._settings import BlockSplits, Options, Path, Placement
from .._target import Columns, Encoding
from . import blocks
from .partition import Partition, Recipe, measure_block
from .splits import divide
from .workers import exchange_with


class DaskRows:
    def __init__(
        self,
        X: Any,
        y: Any,
        weights: Any,
        offsets: Any,
        placement: Placement,
        names: list[str] | None,
    ) -> None:
        self.header = blocks.header(X)
        self.names = column_names(self.header) if hasattr(X, "columns") else names
        self.placement, self.has_offsets = placement, offsets is not None
        self.client = current_client()
        self.clusters: Any = None
        X = blocks.matrix(X)
        columns = {"y": y, "sample_weight": weights, "offset": offsets}
        self.arrays = [X, *(blocks.column(name, values, X) for name, values in columns.items())]
        # Together, so that what they share is computed once.
        self.arrays = list(dask.persist(*self.arrays, scheduler=self.client))

    def each_part(self, measure: Callable[[Columns], NDArray[Any]]) -> list[NDArray[Any]]:
        count = self.arrays[0].npartitions
        columns = [[None] * count if a is None else a.to_delayed() for a in self.arrays[1:]]
        task = dask.delayed(measure_block)
        parts = [task(measure, *block) for block in zip(*columns, strict=True)]
        return list(dask.compute(*parts, scheduler=self.client))

    def __len__(self) -> int:
        return len(self.arrays[0])

    def matrix(self) -> Any:
        return self.arrays[0]

    def all_columns(self) -> Columns:
        y, weights, offsets = dask.compute(*self.arrays[1:], scheduler=self.client)
        return Columns.checked(len(self), y, weights, offsets, threads=None)

    def add_clusters(self, clusters: Clusters) -> None:
        X = self.arrays[0]
        ways = [blocks.column("cluster", lazy_ids(column), X) for column in clusters.columns]
        self.clusters = da.stack(ways, axis=1).rechunk({1: -1}).persist(scheduler=self.client)

    def fit(self, options: Options, encoding: Encoding) -> _native.Fit:
        return self.run(options, encoding, None, [None] * self.arrays[0].npartitions)

    def cross_validate(self, options: Options, path: Path, encoding: Encoding) -> _native.Fit:
        if path.groups is not None:
            # A group may lie in several blocks, so no block can deal its own.
            target = encoding.encode(self.all_columns())
            folds = _native.deal_folds(replace(options, whole_rows=True), path, target)
            if folds is None:
                raise ValueError(f"cv={path.folds} must be from 2 to the number of groups")
            path = replace(path, folds=None, groups=None, fold_of_each_row=folds)
        return self.run(options, encoding, *divide(path, self.arrays[0].chunks[0]))

    def run(
        self,
        options: Options,
        encoding: Encoding,
        path: Path | None,
        splits: Sequence[BlockSplits | None],
    ) -> _native.Fit:
        names = self.names or column_names(self.header)
        recipe = Recipe(self.names, encoding, self.placement)
        columns, build = (
            [*self.arrays, self.clusters, list(splits)],
            partial(Partition, recipe=recipe),
        )
        exchange = exchange_with(self.client, columns, build, options.threads)
        y, weights, offsets = (
            None if a is None else np.empty((0, *a.shape[1:]), a.dtype) for a in self.arrays[1:]
        )
        no_rows = Columns.checked(0, y, weights, offsets, threads=1)
        no_ids = np.empty((0, len(encoding.cluster_names)), np.uint64)
        labels = encoding.encode(replace(no_rows, clusters=no_ids))
        return _native.fit_partitions(options, names, labels, exchange, path)


def current_client() -> Client | None:
    try:
        return get_client()
    except ValueError:
        return None
