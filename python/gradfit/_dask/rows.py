"""The rows of a fit, as Dask holds them."""

from collections.abc import Callable
from typing import Any

import dask
import numpy as np
from distributed import Client, get_client
from numpy.typing import NDArray

from .. import _native
from .._schema import column_names
from .._settings import Options, Placement
from .._target import Columns, Encoding
from . import blocks
from .partition import Recipe, measure_block
from .workers import ThisProcess, Workers


class DaskRows:
    def __init__(self, X: Any, y: Any, weights: Any, offsets: Any, placement: Placement) -> None:
        self.header = blocks.header(X)
        self.placement = placement
        self.client = current_client()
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

    def fit(self, options: Options, encoding: Encoding) -> _native.Fit:
        if options.metrics:
            raise ValueError("train_metrics needs the rows in one process; use score instead")
        recipe = Recipe(column_names(self.header), encoding, self.placement)
        exchange: Callable[[bytes], list[bytes]]
        if self.client is None:
            exchange = ThisProcess(self.arrays, recipe, options.threads)
        else:
            exchange = Workers(self.client, self.arrays, recipe, options.threads)
        y, weights, offsets = (None if a is None else np.empty(0, a.dtype) for a in self.arrays[1:])
        labels = encoding.encode(Columns.checked(0, y, weights, offsets, threads=1))
        return _native.fit_partitions(options, recipe.names, labels, exchange)


def current_client() -> Client | None:
    try:
        return get_client()
    except ValueError:
        return None
