"""Parameters that each column may have its own value of: bounds, and factors of the penalty."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

Values = float | Sequence[float] | NDArray[Any] | Mapping[Any, float] | None


@dataclass(frozen=True)
class PerColumn:
    """One value for all the columns, a list in their order, or some by name."""

    all: float | None = None
    listed: list[float] | None = None
    named: tuple[tuple[str, float], ...] = ()


def per_column(name: str, values: Any) -> PerColumn:
    if values is None:
        return PerColumn()
    # A series goes by its index, since its order need not be that of the columns.
    keys = list(values.keys()) if hasattr(values, "keys") else None
    numbers = np.asarray(values if keys is None else [values[key] for key in keys])
    if numbers.dtype.kind not in "iuf" or numbers.ndim > 1:
        raise TypeError(f"{name} must be a number, a list of numbers, or a dict of them by column")
    floats = numbers.astype(np.float64).tolist()
    if keys is None:
        return PerColumn(all=floats) if numbers.ndim == 0 else PerColumn(listed=floats)
    if not all(isinstance(key, str) for key in keys):
        raise TypeError(f"the keys of {name} must be names of columns; otherwise give a list")
    return PerColumn(named=tuple(zip(keys, floats, strict=True)))
