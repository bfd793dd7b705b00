"""The levels of a frame's column of categories or of text."""

import re
from typing import Any

from ._lazy import is_dask
from ._target import label_text
from ._warnings import warn

# Indicators are stored, so more would multiply a frame's size past use.
MOST_LEVELS = 1000
FEW_VALUES = 10
DATE = re.compile(r"\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{4}|\d{8}T\d\d")


def levels_of(name: str, values: Any) -> list[str] | None:
    """The reference first, or ``None`` for a column that is read as numbers."""
    kind = str(values.dtype).lower()
    if kind.startswith(("categor", "enum", "dictionary")):
        return of_categories(name, values)
    if kind.startswith(("str", "large_string", "object")):
        found = present(values)
        if any(isinstance(value, str) for value in found):
            return of_text(name, sorted({label_text(value) for value in found}), len(values))
    return None


def present(values: Any) -> list[Any]:
    found = (values.dropna() if hasattr(values, "dropna") else values.drop_nulls()).unique()
    return list(found.compute() if is_dask(found) else found)


def of_categories(name: str, values: Any) -> list[str] | None:
    """In the column's own order. A level that no row has stays, but is never the reference."""
    found = present(values)
    if str(values.dtype) == "category" and (not is_dask(values) or values.cat.known):
        declared = list(values.cat.categories)
    else:
        declared = list(values.dtype.categories) if "Enum" in str(values.dtype) else sorted(found)
    if len(declared) > MOST_LEVELS:
        warn(f"column {name!r} has over {MOST_LEVELS} categories, and is read as numbers")
    if len(declared) > MOST_LEVELS or not found:
        return None
    declared.insert(0, declared.pop(min(map(declared.index, found))))
    return [label_text(level) for level in declared]


def of_text(name: str, texts: list[str], rows: int) -> list[str] | None:
    """As for a file's text: digits are labels, unless they are plainly a quantity."""
    numbers = [number for text in texts if (number := parse(text)) is not None]
    count, as_labels = len(texts), 'astype("category") makes each value a level'
    are_too_many = (2 * count > rows and count > FEW_VALUES) or count == rows >= 5
    are_too_many |= count > MOST_LEVELS
    if len(numbers) == count:
        has_fractions = not all(number.is_integer() for number in numbers)
        if are_too_many or (has_fractions and count > 5 * FEW_VALUES):
            warn(f"column {name!r} holds text, but is read as numbers; {as_labels}")
            return None
        warn(f"column {name!r} holds text, so its digits are labels; astype(float) fits a slope")
        return texts
    if len(numbers) > min(FEW_VALUES, count - len(numbers)):
        word = next(text for text in texts if parse(text) is None)
        fault = f"has {word!r} among numbers; correct it"
    elif 2 * sum(bool(DATE.match(text)) for text in texts) > count:
        fault = "holds dates as text; convert them to dates"
    elif are_too_many:
        fault = f"has {count} different texts in {rows} rows; leave it out"
    else:
        return texts
    raise ValueError(f"column {name!r} {fault}, or else {as_labels}")


def parse(text: str) -> float | None:
    try:
        return float(text)
    except ValueError:
        return None
