"""A table of any library, whose columns the native code asks for by their places."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from ._column import Column, as_column, package


@dataclass(frozen=True)
class Table:
    names: list[str]
    rows: int
    values: Callable[[int], Any]
    """A column as its library holds it."""

    def column(self, place: int) -> Column:
        return as_column(self.values(place))


def as_table(data: Any) -> Table:
    if package(data) == "polars" and hasattr(data, "collect"):
        data = data.collect()
    if isinstance(data, np.ndarray) and data.dtype.names:
        data = {name: data[name] for name in data.dtype.names}
    if isinstance(data, Mapping):
        columns = list(data.values())
        if not all(hasattr(own, "__len__") and not isinstance(own, str) for own in columns):
            raise TypeError("each value of a dict of columns must be a list or an array")
        return Table([*map(str, data)], len(columns[0]) if columns else 0, columns.__getitem__)
    if hasattr(data, "column_names") and hasattr(data, "column"):
        return Table(list(data.column_names), data.num_rows, data.column)
    if hasattr(data, "to_series") and hasattr(data, "columns"):
        return Table(list(data.columns), len(data), data.to_series)
    if hasattr(data, "iloc") and hasattr(data, "columns"):
        return Table([*map(str, data.columns)], len(data), lambda place: data.iloc[:, place])
    raise TypeError(
        "the table must be a pandas, polars, Arrow or Dask table, or a dict of columns, not "
        + type(data).__name__
    )
