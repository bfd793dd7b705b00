"""What a frame's types say about its columns, learnt at the fit and applied to any rows."""

import json
import numbers
import warnings
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from . import _native
from ._lazy import is_dask, is_lazy_frame
from ._target import label_text
from ._times import in_unit, unit_of
from ._warnings import FitWarning

# Indicators are stored, so more would multiply a frame's size past use.
MOST_LEVELS = 1000


@dataclass(frozen=True)
class Schema:
    names: list[str]
    levels: dict[str, list[str]] = field(default_factory=dict)
    """For each categorical column, the reference first."""
    units: dict[str, str] = field(default_factory=dict)
    missing_levels: frozenset[str] = frozenset()
    """The columns that have one more indicator, for a missing value."""

    @classmethod
    def learn(cls, X: Any) -> Self | None:
        """``None`` where the columns are plain numbers."""
        if not hasattr(X, "columns"):
            if (unit := unit_of(X)) is None or X.ndim != 2:
                return None
            names = default_names(X.shape[1])
            return cls(names, units=dict.fromkeys(names, unit))
        schema = cls(column_names(X))
        for place, dtype in enumerate(X.dtypes):
            if isinstance(dtype, np.dtype) and dtype.kind in "biuf":
                continue
            name, values = schema.names[place], column(X, place)
            if unit := unit_of(values):
                schema.units[name] = unit
            elif (levels := categories(values)) is not None and len(levels) <= MOST_LEVELS:
                schema.levels[name] = [label_text(level) for level in levels]
            elif levels is not None or str(dtype).lower().startswith(("str", "large_string")):
                message = (
                    f"column {name!r} holds text or over {MOST_LEVELS} categories, and is read as "
                    "numbers; a categorical column of fewer gets an indicator for each"
                )
                warnings.warn(message, FitWarning, stacklevel=4)
        return schema if schema.levels or schema.units else None

    @classmethod
    def of(cls, model: _native.Model) -> Self | None:
        if model.is_plain:
            return None
        encoding = json.loads(model.encoding)
        labelled = [one for one in encoding["inputs"] if one["type"] == "category"]
        return cls(
            [one["name"] for one in encoding["inputs"]],
            {one["name"]: [one["reference"], *one["levels"]] for one in labelled},
            encoding.get("units", {}),
            frozenset(one["name"] for one in labelled if one["missing_level"]),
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
                yield name, in_unit(f"column {name!r}", values, self.units.get(name))
                continue
            labels = [*self.levels[name], *["(missing)"] * (name in self.missing_levels)]
            codes = self.codes(name, values)
            for code, label in enumerate(labels[1:], 1):
                yield f"{name}={label}", np.where(np.isnan(codes), np.nan, codes == code)

    def codes(self, name: str, values: Any) -> NDArray[np.float64]:
        """Each row's place among the levels. A missing value that has no level is NaN."""
        places: dict[str, float] = {level: code for code, level in enumerate(self.levels[name])}
        missing = len(places) if name in self.missing_levels else np.nan

        def place(label: Any) -> float:
            if str(label) in ("None", "nan", "<NA>", "NaT") and not isinstance(label, str):
                return missing
            if label_text(label) not in places:
                raise ValueError(f"column {name!r} has {label!r}, which the fit has not seen")
            return places[label_text(label)]

        rows = values.to_list() if hasattr(values, "to_list") else np.asarray(values).tolist()
        known = {label: place(label) for label in set(rows)}
        return np.fromiter(map(known.__getitem__, rows), np.float64, len(rows))


def column(X: Any, place: int) -> Any:
    if is_lazy_frame(X):
        return X[X.columns[place]]
    return X.iloc[:, place] if hasattr(X, "iloc") else X[:, place]


def categories(values: Any) -> list[Any] | None:
    """The levels of a categorical column, in its own order."""
    if str(values.dtype) == "category":
        known = values.cat.as_known() if is_dask(values) else values
        return list(known.cat.categories) or None
    if str(values.dtype).startswith("Enum"):
        return list(values.dtype.categories)
    if str(values.dtype).startswith("Categorical"):
        return sorted(values.drop_nulls().unique())
    return None


def default_names(columns: int) -> list[str]:
    """What the command line calls columns without a header."""
    return [str(place + 1) for place in range(columns)]


def numbered_labels(X: Any) -> list[int] | None:
    """The labels of a frame's columns, if they are distinct integers."""
    labels = list(getattr(X, "columns", ()))
    are_integers = all(isinstance(label, numbers.Integral) for label in labels)
    return labels if labels and are_integers and len(set(labels)) == len(labels) else None


def column_names(header: Any) -> list[str]:
    """Labels that only count the columns from 0 are no names."""
    labels = list(getattr(header, "columns", ()))
    is_numbered = numbered_labels(header) not in (None, list(range(len(labels))))
    if labels and (is_numbered or all(isinstance(label, str) for label in labels)):
        return [str(label) for label in labels]
    return default_names(len(labels) or header.shape[1])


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
