"""What runs on a worker."""

import copy
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from numpy.typing import NDArray

from .. import _native
from .._dataset import as_matrix
from .._devices import place
from .._settings import BlockSplits, Placement
from .._target import Columns, Encoding


@dataclass(frozen=True)
class Recipe:
    """What the partitions of a fit have in common."""

    names: list[str] | None
    """An array has none, which spares sending a million numbers as text."""
    encoding: Encoding
    placement: Placement


class Block:
    """Some of the rows, which hold on to their upload for as long as Dask holds them."""

    index: int
    whole = "X"

    def open(self) -> Any:
        raise NotImplementedError

    @cached_property
    def native(self) -> Any:
        return self.open()

    def __getstate__(self) -> dict[str, Any]:
        """Dask pickles what it spills, and what a retiring worker holds."""
        return {name: value for name, value in vars(self).items() if name != "native"}


class Partition(Block):
    """A block of an array."""

    def __init__(
        self,
        index: int,
        X: Any,
        y: Any,
        weights: Any,
        offsets: Any,
        clusters: Any,
        splits: BlockSplits | None,
        recipe: Recipe,
        turn: int = 0,
    ) -> None:
        """``turn`` is the worker's place among those of its host, which decides its card."""
        self.index, self.splits, self.recipe, self.turn = index, splits, recipe, turn
        self.X = as_matrix(X)
        columns = Columns.checked(self.X.shape[0], y, weights, offsets, threads=1)
        self.columns = replace(columns, clusters=clusters)

    def open(self) -> _native.Partition:
        encoding = self.recipe.encoding
        data = place(self.X, self.recipe.names, self.recipe.placement, self.turn)
        # Arrays that came over the network need not be aligned, and their copies are.
        splits = copy.deepcopy(self.splits)
        target = encoding.encode(self.columns)
        return _native.Partition(encoding.family, data, target, splits, self.index)


def answer(partition: Block, call: bytes, threads: int | None) -> bytes:
    try:
        return bytes(partition.native.answer(call, threads))
    except ValueError as error:
        # The message counts rows from the start of the block.
        raise ValueError(f"in block {partition.index} of {partition.whole}: {error}") from None


def measure_block(
    measure: Callable[[Columns], NDArray[Any]], y: Any, weights: Any, offsets: Any
) -> NDArray[Any]:
    return measure(Columns.checked(len(y), y, weights, offsets, threads=1))
