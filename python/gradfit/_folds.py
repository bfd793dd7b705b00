"""The ``cv`` of an estimator, as the folds or splits that the native code takes."""

import numbers
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _settings
from ._rows import Rows
from ._settings import Path, Splits
from ._target import Columns, Encoding, check_length, refuse_masked
from ._warnings import warn


def with_folds(path: Path, cv: Any, rows: Rows, encoding: Encoding, groups: Any) -> Path:
    count = len(rows)
    if count == 1:
        raise ValueError("1 sample is too few to cross-validate")
    if groups is not None:
        refuse_masked("groups", groups)
        groups = np.asarray(groups)
        check_length("groups", groups, count)
    if isinstance(cv, str) and cv == "leave_one_out":
        if groups is not None:
            raise ValueError('cv="leave_one_out" takes no groups; use cv=LeaveOneGroupOut()')
        return replace(path, leave_one_out=True)
    if cv is None or isinstance(cv, numbers.Number | str):
        folds = _settings.count("cv", 5 if cv is None else cv)
        if groups is not None:
            numbered = np.unique(groups, return_inverse=True)[1].astype(np.uint64)
            return replace(path, folds=folds, groups=numbered)
        if encoding.classes is not None:
            folds = folds_for_classes(folds, rows, encoding.classes)
        return replace(path, folds=folds)
    pairs = cv.split(rows.matrix(), rows.all_columns().y, groups) if hasattr(cv, "split") else cv
    splits = [(as_indices(train, count), as_indices(test, count)) for train, test in pairs]
    given = fold_of_each_row(splits, count)
    return replace(path, fold_of_each_row=given, splits=splits if given is None else None)


def folds_for_classes(folds: int, rows: Rows, classes: NDArray[Any]) -> int:
    """Like scikit-learn, warns and goes on where a class has fewer rows than there are folds."""
    sizes = np.sum(rows.each_part(partial(class_sizes, classes=classes)), axis=0)
    least = min(sizes.tolist(), default=folds)
    if 2 <= least < folds:
        message = (
            f"class {classes[sizes.argmin()]} has only {least:.0f} rows, "
            f"so {least:.0f} folds are used instead of {folds}"
        )
        warn(message)
        return int(least)
    return folds


def class_sizes(columns: Columns, classes: NDArray[Any]) -> NDArray[Any]:
    """The rows of each class. Weights that are all whole numbers count rows."""
    weights = columns.weights
    if weights is not None and not ((weights >= 0) & (weights == np.floor(weights))).all():
        columns = replace(columns, weights=(weights != 0).astype(np.float64))
    return columns.labels.totals(classes)


def as_indices(chosen: Any, rows: int) -> NDArray[np.uintp]:
    """From indices or a mask."""
    chosen = np.asarray(chosen)
    try:
        return np.arange(rows, dtype=np.uintp)[chosen if chosen.size else []]
    except IndexError as error:
        raise ValueError(f"a split of cv does not suit the {rows} rows: {error}") from None


def fold_of_each_row(splits: Splits, rows: int) -> NDArray[np.uint32] | None:
    """The folds, if the splits are a partition. Those take less memory, and share more work."""
    folds, tests = np.zeros(rows, np.uint32), np.zeros(rows, np.intp)
    for fold, (train, test) in enumerate(splits):
        if not (
            np.bincount(np.concatenate([train, test]).astype(np.intp), minlength=rows) == 1
        ).all():
            return None
        folds[test] = fold
        tests[test] += 1
    return folds if (tests == 1).all() else None
