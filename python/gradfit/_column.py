"""A column of NumPy, pandas, polars or Arrow, as the arrays that the native code reads."""

import datetime
import numbers
import sys
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from ._labels import Floats
from ._target import label_text
from ._times import in_unit, unit_of

Kind = Literal["numbers", "truths", "times", "text", "categories", "nested"]
# From here on, float64 cannot tell one whole number from the next.
EXACT = 2**53


@dataclass(frozen=True)
class Column:
    """Either numbers, of which NaN is missing, or codes of labels, of which -1 is."""

    kind: Kind
    numbers: Floats = field(default_factory=lambda: np.empty(0))
    codes: NDArray[np.int32] = field(default_factory=lambda: np.empty(0, np.int32))
    labels: list[str] = field(default_factory=list)
    unit: str = ""


def package(value: Any) -> str:
    return type(value).__module__.partition(".")[0]


def as_column(values: Any) -> Column:
    readers = {"pandas": of_pandas, "polars": of_polars, "pyarrow": of_arrow}
    return readers.get(package(values), of_numpy)(values)


def numeric(values: Any, kind: Kind = "numbers") -> Column:
    return Column(kind, np.require(values, np.float64, ["C", "A"]))


def coded(kind: Kind, codes: Any, labels: Iterable[Any]) -> Column:
    codes = np.require(codes, np.int32, ["C", "A"])
    return Column(kind, codes=codes, labels=[label_text(label) for label in labels])


def of_times(values: Any) -> Column:
    unit = unit_of(values) or ""
    return replace(numeric(in_unit("", values, unit or None), "times"), unit=unit)


def of_numpy(values: Any) -> Column:
    array = np.asarray(values, object if isinstance(values, list | tuple) else None)
    if array.ndim != 1 or array.dtype.kind in "cV":
        return Column("nested")
    if np.ma.is_masked(values):
        return of_objects(
            np.where(np.ma.getmaskarray(values), np.array(None), array.astype(object))
        )
    if array.dtype.kind in "mM":
        return of_times(array)
    if (
        array.dtype.kind in "iu"
        and array.size
        and max(int(array.max()), -int(array.min())) >= EXACT
    ):
        labels, codes = np.unique(array, return_inverse=True)
        return coded("text", codes, labels.tolist())
    if array.dtype.kind in "biuf":
        return numeric(array, "truths" if array.dtype.kind == "b" else "numbers")
    return of_objects((array.astype(str) if array.dtype.kind == "S" else array).astype(object))


def of_objects(values: Any) -> Column:
    """Each different value is looked at once."""
    try:
        codes, found = factorize(values)
    except TypeError:
        return Column("nested")
    if all(isinstance(value, bool | np.bool_) for value in found):
        known = numeric(found, "truths" if found else "numbers")
    elif all(isinstance(value, numbers.Real) or package(value) == "decimal" for value in found):
        if any(isinstance(value, numbers.Integral) and abs(int(value)) >= EXACT for value in found):
            return coded("text", codes, found)
        known = numeric(found)
    elif all(isinstance(value, datetime.date) for value in found):
        known = of_times(np.array(found, "datetime64"))
    else:
        return coded("text", codes, found)
    return replace(known, numbers=np.append(known.numbers, np.nan)[codes])


def factorize(values: Any) -> tuple[NDArray[Any], list[Any]]:
    if pandas := sys.modules.get("pandas"):
        codes, found = pandas.factorize(values)
        return codes, found.tolist()
    present = [value for value in dict.fromkeys(values) if value is not None and value == value]
    places = {value: code for code, value in enumerate(present)}
    return np.fromiter((places.get(value, -1) for value in values), np.int32), present


def of_pandas(values: Any) -> Column:
    dtype = values.dtype
    if isinstance(dtype, np.dtype):
        return of_numpy(np.asarray(values))
    if hasattr(dtype, "categories"):
        categories = getattr(values, "array", values)
        return coded("categories", categories.codes, dtype.categories.tolist())
    if hasattr(dtype, "pyarrow_dtype"):
        return of_arrow(getattr(values, "array", values).__arrow_array__())
    if unit_of(values):
        return of_times(values)
    if dtype.kind in "biuf":
        column = numeric(values.to_numpy(np.float64, na_value=np.nan))
        if dtype.kind not in "iu" or not (abs(column.numbers) >= EXACT).any():
            return replace(column, kind="truths" if dtype.kind == "b" else "numbers")
    return of_objects(values)


def of_polars(values: Any) -> Column:
    polars, dtype = sys.modules["polars"], values.dtype
    if dtype.is_nested():
        return Column("nested")
    if unit_of(values):
        return of_times(values)
    if dtype == polars.Boolean or dtype == polars.Null or dtype.is_numeric():
        column = numeric(values.cast(polars.Float64).to_numpy())
        if not dtype.is_integer() or not (abs(column.numbers) >= EXACT).any():
            return replace(column, kind="truths" if dtype == polars.Boolean else "numbers")
    if dtype != polars.Enum:
        # The codes of a Categorical are shared among columns, and its order is that of the text.
        text = values.cast(polars.String)
        values = text.cast(polars.Enum(text.drop_nulls().unique().sort()))
    codes = values.to_physical().cast(polars.Int32).fill_null(-1).to_numpy()
    kind: Kind = "categories" if dtype in (polars.Enum, polars.Categorical) else "text"
    return coded(kind, codes, values.dtype.categories.to_list())


def of_arrow(values: Any) -> Column:
    arrow = sys.modules["pyarrow"]
    types, own = arrow.types, values.type
    if types.is_nested(own):
        return Column("nested")
    if types.is_timestamp(own) or types.is_date(own) or types.is_duration(own):
        return of_times(values.to_numpy(zero_copy_only=False))
    tests = types.is_boolean, types.is_integer, types.is_floating, types.is_decimal, types.is_null
    if any(test(own) for test in tests):
        column = numeric(values.cast("float64", safe=False).to_numpy(zero_copy_only=False))
        if not types.is_integer(own) or not (abs(column.numbers) >= EXACT).any():
            return replace(column, kind="truths" if types.is_boolean(own) else "numbers")
    chunks = values if types.is_dictionary(own) else values.cast("large_string").dictionary_encode()
    whole = chunks.unify_dictionaries().combine_chunks() if hasattr(chunks, "chunks") else chunks
    codes = whole.indices.cast("int32").fill_null(-1).to_numpy()
    labels = ["" if label is None else label for label in whole.dictionary.to_pylist()]
    return coded("categories" if types.is_dictionary(own) else "text", codes, labels)
