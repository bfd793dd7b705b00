"""What a frame's types say about its columns, learnt at the fit and applied to any rows."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from . import _native
from ._frames import column, column_names, default_names, numbered_labels
from ._lazy import is_dask, is_lazy_frame
from ._levels import levels_of, parse
from ._target import label_text
from ._times import in_unit, unit_of


@dataclass(frozen=True)
class Schema:
    names: list[str]
    levels: dict[str, list[str]] = field(default_factory=dict)
    """For each categorical column, the reference first."""
    units: dict[str, str] = field(default_factory=dict)
    missing_levels: frozenset[str] = frozenset()
    """The columns that have one more indicator, for a missing value."""
    markers: tuple[str, ...] = ()
    """What the command line was told stands for a missing value."""
    fills: dict[str, float] = field(default_factory=dict)
    """What takes the place of a missing number, for each column where that needs any work."""

    @classmethod
    def learn(cls, X: Any) -> Self | None:
        """``None`` where the columns are plain numbers."""
        if not hasattr(X, "columns"):
            if (unit := unit_of(X)) is None or X.ndim != 2:
                return None
            names = default_names(X.shape[1])
            return cls(names, units=dict.fromkeys(names, unit))
        schema = cls(column_names(X))
        for place, values in unusual_columns(X):
            name = schema.names[place]
            if unit := unit_of(values):
                schema.units[name] = unit
            elif levels := levels_of(name, values):
                schema.levels[name] = levels
        return schema if schema.levels or schema.units else None

    @classmethod
    def of_times(cls, X: Any) -> Self | None:
        """For new rows of a model of plain numbers: one that warns of any times among them."""
        columns = [values for _, values in unusual_columns(X)] if hasattr(X, "columns") else [X]
        return cls(column_names(X)) if any(map(unit_of, columns)) and len(X.shape) == 2 else None

    @classmethod
    def of(cls, model: _native.Model) -> Self | None:
        if model.is_plain:
            return None
        encoding = json.loads(model.encoding)
        labelled = [one for one in encoding["inputs"] if one["type"] == "category"]
        markers = tuple(encoding["missing_markers"])
        fills = {
            one["name"]: np.nan if one["impute"] is None else one["impute"]
            for one in encoding["inputs"]
            if one["type"] == "number" and (markers or one["impute"] is not None)
        }
        return cls(
            [one["name"] for one in encoding["inputs"]],
            {one["name"]: [one["reference"], *one["levels"]] for one in labelled},
            encoding.get("units", {}),
            frozenset(one["name"] for one in labelled if one["missing_level"]),
            markers,
            fills,
        )

    def inputs(self) -> list[dict[str, Any]]:
        """As the model file has them."""
        inputs: list[dict[str, Any]] = []
        for name in self.names:
            if name in self.levels:
                reference, *levels = self.levels[name]
                details = {"reference": reference, "levels": levels, "missing_level": False}
                inputs.append({"type": "category", "name": name, **details})
            else:
                inputs.append({"type": "number", "name": name, "impute": None})
        return inputs

    def apply(self, X: Any) -> Any:
        """The features of columns that are in the order of ``names``, in the same kind of table."""
        if is_lazy_frame(X):
            return X.map_partitions(self.apply, meta=self.apply(X._meta))
        if not hasattr(X, "columns"):
            X = X if is_dask(X) else np.asarray(X)
            if X.ndim != 2:
                return X
            return np.stack([values for _, values in self.features(X)], axis=1)
        features = [(name, np.asarray(values, np.float64)) for name, values in self.features(X)]
        if len(dict(features)) < len(features):
            raise ValueError("two features would have the same name; rename a column")
        return type(X)(dict(features))

    def features(self, X: Any) -> Iterator[tuple[str, Any]]:
        if X.shape[1] != len(self.names):
            raise ValueError(f"X has {X.shape[1]} features, but {len(self.names)} are expected")
        for place, name in enumerate(self.names):
            values = column(X, place)
            if name not in self.levels:
                numbers = in_unit(f"column {name!r}", values, self.units.get(name))
                yield (
                    name,
                    self.filled(numbers, self.fills[name]) if name in self.fills else numbers,
                )
                continue
            labels = [*self.levels[name], *["(missing)"] * (name in self.missing_levels)]
            codes = self.codes(name, values)
            for code, label in enumerate(labels[1:], 1):
                yield f"{name}={label}", np.where(np.isnan(codes), np.nan, codes == code)

    def filled(self, values: Any, fill: float) -> Any:
        values = values.astype(np.float64) if is_dask(values) else np.asarray(values, np.float64)
        is_missing = np.isnan(values)
        for marker in filter(lambda number: number is not None, map(parse, self.markers)):
            # A value that was once float32 keeps its rounding.
            is_missing |= (values == marker) | (values == float(np.float32(marker)))
        return np.where(is_missing, fill, values)

    def codes(self, name: str, values: Any) -> NDArray[np.float64]:
        """Each row's place among the levels. A missing value that has no level is NaN."""
        places: dict[str, float] = {level: code for code, level in enumerate(self.levels[name])}
        missing = len(places) if name in self.missing_levels else np.nan

        def place(label: Any) -> float:
            if str(label) in ("None", "nan", "<NA>", "NaT") and not isinstance(label, str):
                return missing
            if label_text(label) in self.markers:
                return missing
            if label_text(label) not in places:
                raise ValueError(f"column {name!r} has {label!r}, which the fit has not seen")
            return places[label_text(label)]

        if str(values.dtype) == "category":
            values = values.cat.remove_unused_categories()
            # A missing value has the code -1.
            by_code = np.array([*map(place, values.cat.categories), missing], np.float64)
            return np.asarray(by_code[values.cat.codes])
        rows = values.to_list() if hasattr(values, "to_list") else np.asarray(values).tolist()
        known = {label: place(label) for label in set(rows)}
        return np.fromiter(map(known.__getitem__, rows), np.float64, len(rows))


def unusual_columns(X: Any) -> Iterator[tuple[int, Any]]:
    """A frame's columns that are not NumPy's numbers, with their places."""
    for place, dtype in enumerate(X.dtypes):
        if not (isinstance(dtype, np.dtype) and dtype.kind in "biuf"):
            yield place, column(X, place)


def learnt_of_columns(header: Any, schema: Schema | None, units: dict[str, str]) -> dict[str, Any]:
    """The keys of the model file that the native code cannot know."""
    keys: dict[str, Any] = {}
    if schema is not None:
        keys["inputs"], units = schema.inputs(), units | schema.units
    if units:
        keys["units"] = units
    labels = numbered_labels(header)
    if labels not in (None, list(range(len(labels or ())))):
        keys["named_by_numbers"] = True
    return keys


def with_keys(model: _native.Model, keys: dict[str, Any]) -> _native.Model:
    return model.with_encoding(json.dumps(json.loads(model.encoding) | keys)) if keys else model
