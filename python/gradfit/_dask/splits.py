"""Splits of all the rows, divided among the blocks."""

import itertools
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from .._settings import BlockSplits, Path


def divide(path: Path, lengths: Sequence[int]) -> tuple[Path, Sequence[BlockSplits | None]]:
    """The path with splits that list no rows, and each block's own part of them."""
    blocks = list(itertools.pairwise([0, *itertools.accumulate(lengths)]))
    parts: list[BlockSplits]
    if (folds := path.fold_of_each_row) is not None:
        count, parts = int(folds.max()) + 1, [folds[start:end] for start, end in blocks]
    elif path.splits is not None:
        splits = [(np.sort(train), np.sort(test)) for train, test in path.splits]
        repeats = [np.bincount(train.astype(np.intp)).max(initial=1) for train, _ in splits]
        count, most = len(splits), int(max(repeats, default=1))
        parts = [
            ([(within(train, *block), within(test, *block)) for train, test in splits], most)
            for block in blocks
        ]
    else:
        return path, [None] * len(blocks)
    no_rows = np.empty(0, np.uintp)
    return replace(path, fold_of_each_row=None, splits=[(no_rows, no_rows)] * count), parts


def within(rising: NDArray[np.uintp], start: int, end: int) -> NDArray[np.uintp]:
    """The indices that lie in a block, counted from its start."""
    first, last = np.searchsorted(rising, np.array([start, end], np.uintp))
    return rising[first:last] - np.uintp(start)
