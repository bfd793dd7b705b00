"""The two ways of setting the penalty: as given, or by cross-validation."""

import numbers
import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from . import _native, _settings
from ._estimator import PARAMETERS_DOC, Estimator
from ._labels import Floats
from ._lazy import is_dask
from ._rows import LocalRows, Rows
from ._settings import Options, Path, Splits
from ._target import Columns, Encoding, check_length, refuse_masked
from ._warnings import FitWarning

GIVEN_DOC = f"""
    l1, l2 : float, default=0
        The objective is ``weighted_mean(loss) + l2/2 * sum(w**2) + l1 * sum(abs(w))``.
    std_errors : bool or "robust", default=False
        Estimate standard errors, classical or sandwich (HC1). Refused with a penalty.\
{PARAMETERS_DOC}
    Attributes
    ----------
    coef_, intercept_, n_iter_, n_features_in_, feature_names_in_
        As in scikit-learn.
    std_errors_, p_values_, intercept_std_error_, intercept_p_value_
        With ``std_errors``: shaped like ``coef_`` and ``intercept_``, NaN where held at 0.
    report_ : dict
        The document of ``gradfit fit --json``.
"""

CHOSEN_DOC = f"""
    cv : int, splitter or iterable of (train, test), default=5
        A number of seeded, stratified folds, or any splits, such as ``TimeSeriesSplit``.
        "leave_one_out" is cheap for a ridge, and scores a linear fit by its mean squared error.
    penalties : int or sequence of float, default=20
        The length of a path that is derived from the data, or the penalties to try.
    l1_ratio : float, default=0
        A penalty ``p`` stands for ``l1 = p * l1_ratio`` and ``l2 = p * (1 - l1_ratio)``.
    metric : str, optional
        "rmse", "mae", "r2", "log_loss", "accuracy", "auc" or "deviance", as the family allows.\
{PARAMETERS_DOC}
    Attributes
    ----------
    coef_, intercept_, n_iter_, n_features_in_, feature_names_in_, report_
        Those of the fit of all the rows at the best penalty.
    penalty_, l1_, l2_ : float
        The best penalty, and its two parts.
    penalties_ : ndarray
        The penalties tried, the strongest first.
    scores_ : ndarray of shape (n_penalties, n_folds)
        The metric, which ``metric_`` names, on each fold.
"""


@dataclass(kw_only=True, repr=False, eq=False)
class GivenPenalty(Estimator):
    l1: float = 0.0
    l2: float = 0.0
    std_errors: bool | Literal["classical", "robust"] = False

    def _penalties(self, rows: Rows, encoding: Encoding) -> tuple[float, float]:
        return _settings.number("l1", self.l1), _settings.number("l2", self.l2)

    def _solve(self, rows: Rows, encoding: Encoding, options: Options, **_: Any) -> _native.Fit:
        l1, l2 = self._penalties(rows, encoding)
        options = replace(options, l1=l1, l2=l2)
        if _settings.one_of("std_errors", self.std_errors, False, True, "classical", "robust"):
            options = replace(
                options,
                std_errors="robust" if self.std_errors == "robust" else "classical",
                # Whoever reads standard errors needs the warning on overdispersion too.
                metrics=options.metrics or isinstance(rows, LocalRows),
            )
        return rows.fit(options, encoding)

    def _read_report(self, document: dict[str, Any]) -> dict[str, Any]:
        def read(key: str) -> tuple[Any, Floats]:
            intercepts, slopes = document[f"intercept_{key}"], document[f"{key}s"]
            if document["family"] != "multinomial":
                intercepts, slopes = {"": intercepts}, {"": slopes}
            table = [[intercepts[label], *slopes[label].values()] for label in intercepts]
            return self._split(np.array(table, np.float64))

        if document["std_errors"] is not None:
            self.intercept_std_error_, self.std_errors_ = read("std_error")
            self.intercept_p_value_, self.p_values_ = read("p_value")
        return document


@dataclass(kw_only=True, repr=False, eq=False)
class ChosenPenalty(Estimator):
    cv: Any = 5
    penalties: int | Sequence[float] | Floats = 20
    l1_ratio: float = 0.0
    metric: str | None = None

    def _gather(self, X: Any, y: Any, weights: Any, offsets: Any) -> Rows:
        if is_dask(X):
            raise ValueError(
                "cross-validation needs the rows in one process; call X.compute(), or fit "
                f"{type(self).__name__.removesuffix('CV')} to the Dask array at each penalty"
            )
        return super()._gather(X, y, weights, offsets)

    def _solve(self, rows: Rows, encoding: Encoding, options: Options, **extra: Any) -> _native.Fit:
        assert isinstance(rows, LocalRows)
        return rows.cross_validate(options, self._path(rows, encoding, extra["groups"]), encoding)

    def _path(self, rows: LocalRows, encoding: Encoding, groups: Any) -> Path:
        if len(rows.data) == 1:
            raise ValueError("1 sample is too few to cross-validate")
        if groups is not None:
            refuse_masked("groups", groups)
            groups = np.asarray(groups)
            check_length("groups", groups, len(rows.data))
        folds = given = splits = numbered = length = penalties = None
        if is_each_row := isinstance(self.cv, str) and self.cv == "leave_one_out":
            numbered = None if groups is None else np.zeros(0, np.uint64)
        elif self.cv is None or isinstance(self.cv, numbers.Number | str):
            folds = _settings.count("cv", 5 if self.cv is None else self.cv)
            if groups is not None:
                numbered = np.unique(groups, return_inverse=True)[1].astype(np.uint64)
            elif encoding.classes is not None:
                folds = folds_for_classes(folds, rows.columns, encoding.classes)
        else:
            count, pairs = len(rows.data), self.cv
            if hasattr(self.cv, "split"):
                pairs = self.cv.split(np.asarray(rows.data), rows.columns.y, groups)
            splits = [(as_indices(train, count), as_indices(test, count)) for train, test in pairs]
            given = fold_of_each_row(splits, count)
        if np.ndim(self.penalties) == 0:
            length = _settings.count("penalties, unless a list,", self.penalties)
        else:
            penalties = [_settings.number("a penalty", p) for p in np.asarray(self.penalties)]
        return Path(
            folds=folds,
            fold_of_each_row=given,
            splits=splits if given is None else None,
            groups=numbered,
            leave_one_out=is_each_row,
            l1_ratio=_settings.number("l1_ratio", self.l1_ratio),
            length=length,
            penalties=penalties,
            metric=None if self.metric is None else str(self.metric),
        )

    def _read_report(self, document: dict[str, Any]) -> dict[str, Any]:
        report: dict[str, Any] = document["fit"]
        self.metric_: str = document["metric"]
        self.penalty_: float = document["best_penalty"]
        self.l1_: float = report["l1"]
        self.l2_: float = report["l2"]
        self.penalties_ = np.array([point["penalty"] for point in document["path"]])
        self.scores_ = np.array([point["scores"] for point in document["path"]], np.float64)
        return report


def folds_for_classes(folds: int, columns: Columns, classes: NDArray[Any]) -> int:
    """Like scikit-learn, warns and goes on where a class has fewer rows than there are folds."""
    if columns.weights is not None:
        columns = replace(columns, weights=(columns.weights != 0).astype(np.float64))
    sizes = columns.labels.totals(classes).astype(np.intp)
    least = min(sizes.tolist(), default=folds)
    if 2 <= least < folds:
        message = (
            f"class {classes[sizes.argmin()]} has only {least} rows, "
            f"so {least} folds are used instead of {folds}"
        )
        warnings.warn(message, FitWarning, stacklevel=6)
        return least
    return folds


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
