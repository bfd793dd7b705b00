"""The partitions of a frame, as blocks of features."""

from collections.abc import Callable
from typing import Any

import dask
import dask.array as da


def encoded(frame: Any, encode: Callable[[Any], Any], width: int) -> Any:
    """An array with a block for each partition. Unlike a frame's, its blocks can be sparse."""
    lengths, task = frame.map_partitions(len).compute(), dask.delayed(encode)
    parts = zip(frame.to_delayed(), lengths, strict=True)
    return da.concatenate([da.from_delayed(task(part), (n, width), float) for part, n in parts])
