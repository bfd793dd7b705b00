"""What a table's columns hold, learnt at the fit and applied to any rows by the native code."""

import json
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from scipy import sparse

from . import _native
from ._frames import column, column_names, default_names, numbered_labels
from ._lazy import is_dask, is_lazy_frame
from ._table import Table
from ._times import unit_of
from ._warnings import warn

WITHOUT_KEYWORDS = (
    "An estimator takes no such keywords, as gradfit.glm does: drop the column from X, or give it "
    'astype("category")'
)


@dataclass(frozen=True)
class Schema:
    """The keys of a model file's ``encoding`` that turn columns into features."""

    inputs: list[dict[str, Any]]
    units: dict[str, str]
    missing_markers: list[str]
    ignore_case: bool = False

    @classmethod
    def parse(cls, text: str) -> Self:
        keys = json.loads(text)
        return cls(
            keys["inputs"], keys.get("units", {}), keys["missing_markers"], keys["ignore_case"]
        )

    @classmethod
    def of(cls, model: _native.Model) -> Self | None:
        return None if model.is_plain else cls.parse(model.encoding)

    @classmethod
    def plain(cls, X: Any) -> Self | None:
        """For new rows of a model of plain numbers, if they hold anything else."""
        return None if holds_numbers(X) else cls([*map(number, column_names(X))], {}, [])

    @classmethod
    def learn(cls, X: Any, imputes: bool = False) -> Self | None:
        """``None`` where the columns are plain numbers."""
        if holds_numbers(X) and not imputes:
            return None
        if not is_dask(X):
            return cls.of_table(table_of(X), imputes)
        if imputes:
            raise ValueError(
                "an estimator cannot impute a Dask table; gradfit.glm can, or fillna()"
            )
        parts = [
            cls.of_table(Table([name], len(sample), [sample].__getitem__), imputes=False)
            for place, name in enumerate(column_names(X))
            for sample in [representatives(column(X, place))]
        ]
        units = {name: unit for part in parts for name, unit in part.units.items()}
        return cls([part.inputs[0] for part in parts], units, [])

    @classmethod
    def of_table(cls, table: Table, imputes: bool) -> Self:
        try:
            text, doubts = _native.learn_design(table, imputes)
        except ValueError as error:
            if "ignore=" in str(error) or "categorical=" in str(error):
                raise ValueError(f"{error}\n{WITHOUT_KEYWORDS}") from None
            raise
        for doubt in doubts:
            warn(doubt)
        return cls.parse(text)

    @property
    def names(self) -> list[str]:
        return [one["name"] for one in self.inputs]

    @property
    def has_labels(self) -> bool:
        return any(one["type"] == "category" for one in self.inputs)

    def text(self) -> str:
        return json.dumps(vars(self))

    def feature_names(self) -> list[str]:
        return _native.feature_names(self.text())

    def of_features(self) -> Self:
        """For rows whose labels are indicators already."""
        numbers = {one["name"]: one for one in self.inputs if one["type"] == "number"}
        return replace(self, inputs=[numbers.get(n) or number(n) for n in self.feature_names()])

    def apply(self, X: Any, was_learnt: bool = False) -> Any:
        """The features of columns that are in the order of ``names``.

        They are a NumPy or SciPy matrix, or a Dask array of those. A row that lacks a value
        holds NaN.
        """
        X = X if is_dask(X) or hasattr(X, "columns") else np.asarray(X)
        if len(X.shape) != 2:
            return X
        if X.shape[1] != len(self.inputs):
            raise ValueError(f"X has {X.shape[1]} features, but {len(self.inputs)} are expected")
        width = len(self.feature_names())
        if is_lazy_frame(X):
            from ._dask.encoding import encoded

            return encoded(X, self.apply, width)
        if is_dask(X):
            chunks, meta = (X.chunks[0], (width,)), np.empty((0, width))
            return X.rechunk({1: -1}).map_blocks(self.apply_densely, chunks=chunks, meta=meta)
        if len(X) == 0:
            return np.empty((0, width))
        features, doubts = _native.encode_frame(self.text(), table_of(X), was_learnt)
        for doubt in [] if was_learnt else doubts:
            warn(doubt)
        return (
            sparse.csr_array(features, (len(X), width)) if isinstance(features, tuple) else features
        )

    def apply_densely(self, X: Any) -> Any:
        features = self.apply(X)
        return features.toarray() if sparse.issparse(features) else features


def number(name: str) -> dict[str, Any]:
    return {"type": "number", "name": name, "impute": None}


def table_of(X: Any) -> Table:
    names = column_names(X) if hasattr(X, "columns") else default_names(X.shape[1])
    return Table(names, len(X), lambda place: column(X, place))


def holds_numbers(X: Any) -> bool:
    """Whether NumPy can take it as it is. It can take any array but one of times."""
    if not hasattr(X, "columns"):
        return unit_of(X) is None or X.ndim != 2
    return all(map(is_number, set(X.dtypes))) or (not is_dask(X) and len(X) == 0)


def is_number(dtype: Any) -> bool:
    if hasattr(dtype, "is_numeric"):
        return bool(dtype.is_numeric()) or str(dtype) == "Boolean"
    return dtype.kind in "biufc"


def representatives(values: Any) -> Any:
    """Of a Dask column, each label up to three times: enough to tell labels from a quantity."""
    if unit_of(values) or is_number(values.dtype):
        return values._meta_nonempty[:1] if is_lazy_frame(values) else np.zeros(1, values.dtype)
    counts = values.value_counts().compute()
    sample = counts.index.repeat(counts.clip(upper=3).to_numpy(int)).to_series()
    if hasattr(values, "cat") and not values.cat.known:
        return sample.cat.reorder_categories(sample.cat.categories.sort_values())
    return sample


def learnt_of_columns(header: Any, schema: Schema | None, units: dict[str, str]) -> dict[str, Any]:
    """The keys of the model file that a fit of a matrix cannot know."""
    keys: dict[str, Any] = {}
    if schema is not None:
        keys["inputs"], units = schema.inputs, units | schema.units
    if units:
        keys["units"] = units
    labels = numbered_labels(header)
    if labels not in (None, list(range(len(labels or ())))):
        keys["named_by_numbers"] = True
    return keys


def with_keys(model: _native.Model, keys: dict[str, Any]) -> _native.Model:
    return model.with_encoding(json.dumps(json.loads(model.encoding) | keys)) if keys else model
