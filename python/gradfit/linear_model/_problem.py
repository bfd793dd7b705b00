"""Checked rows on their device, and the calls that fit them.

Penalties here are gradfit's, beside the *mean* loss. Parameters are outputs x (1 + columns), with
the intercept first.
"""

import os
from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

import numpy as np
from scipy.sparse import issparse
from sklearn.exceptions import ConvergenceWarning

from .. import _native, _settings
from .._devices import place
from .._folds import fold_of_each_row
from .._labels import Floats
from .._per_column import PerColumn
from .._settings import Options, Path, Placement, Splits
from .._target import Target
from .._warnings import SeparationWarning, warn
from ._input import require_finite

T = TypeVar("T")
Complaint = tuple[str, type[Warning]]

# Under this many values, waking threads costs more than they save, and more digits cost nothing.
FEW_VALUES = 20_000
# scikit-learn's `tol` bounds a gradient or a gap, and gradfit's the error itself. So that no fit
# is the less exact for that, these are the most that is aimed at.
USUAL_ERROR, SMALL_FIT_ERROR, DIRECT_ERROR = 1e-6, 1e-10, 1e-12
# Rounding may keep a fit from a smaller `tol` than this, and that is not worth a warning.
ROUNDING_ERROR = 1e-9
# The library needs fewer columns than this for it, or for a linear fit, as few rows.
LEAST_NORM_LIMIT = 8192
UNBOUNDED, NOT_NEGATIVE = PerColumn(), PerColumn(all=0.0)


class Solution(NamedTuple):
    parameters: Floats
    iterations: int = 0
    duality_gap: float | None = None
    shortfall: Complaint | None = None
    """Why the fit is not within its tolerance."""

    def announced(self) -> "Solution":
        if self.shortfall is not None:
            warn(*self.shortfall)
        return self


class Problem:
    """The rows of one ``fit``, with the estimator's settings that all fits of them share."""

    def __init__(self, estimator: Any, X: Any, weights: Floats | None, intercept: bool) -> None:
        self.X, self.weights, self.intercept = X, weights, bool(intercept)
        self.total_weight = float(X.shape[0] if weights is None else weights.sum())
        self.is_small = X.size < FEW_VALUES
        self.wants_gpu = estimator.backend == "gpu" or estimator.device is not None
        self.positive = bool(getattr(estimator, "positive", False))
        self.verbose = getattr(estimator, "verbose", False)
        self.threads = 1 if self.is_small else threads(getattr(estimator, "n_jobs", None))
        self.data = place(X, None, Placement(estimator.backend, estimator.device))
        self.loss: dict[str, Any] = {"family": "linear"}
        self.labels: list[str] | None = None
        if weights is not None and not weights.all():
            # The library never reads those rows.
            require_finite(X, "X")

    def solve(
        self,
        y: Floats,
        l1: float,
        l2: float,
        *,
        tol: float,
        max_iter: int | None,
        start: Floats | None = None,
        is_direct: bool = False,
    ) -> Solution:
        """With ``is_direct``, as exactly as a factorisation would."""
        most = SMALL_FIT_ERROR if self.is_small else USUAL_ERROR
        aim = DIRECT_ERROR if is_direct else min(max(tol, DIRECT_ERROR), most)
        least_norm = l1 == l2 == 0 and not self.positive and self._can_find_least_norm()
        options = self._options(aim, max_iter, l1=l1, l2=l2, least_norm=least_norm)
        try:
            found = self._call(_native.solve, options, self.data, self._target(y), start)
        except ValueError:
            if self.intercept or (self.X.count_nonzero() if issparse(self.X) else self.X.any()):
                raise
            outputs = len(self.labels or ()) if self.loss["family"] == "multinomial" else y[0].size
            return Solution(np.zeros((outputs, 1 + self.X.shape[1])))
        for message in found.device_warnings:
            warn(message)
        if self.verbose:
            print(f"gradfit: {found.stop} after {found.iterations} iterations")
        return Solution(
            found.parameters, found.iterations, found.duality_gap, shortfall(found, tol)
        )

    def solve_folds(
        self,
        y: Floats,
        splits: Splits,
        penalties: Floats,
        l1_ratio: float,
        *,
        tol: float,
        max_iter: int,
        are_of_sums: bool = False,
    ) -> tuple[Floats, Any]:
        """The parameters and the iterations, for each split and penalty. With ``are_of_sums``, the
        penalties stand beside the sum of a split's losses."""
        totals = np.array([self.weight_of(train) for train, _ in splits])
        if not totals.all():
            raise ValueError(f"split {totals.argmin()} of cv has no rows of positive weight to fit")
        order = np.argsort(-penalties, kind="stable")
        folds = fold_of_each_row(splits, len(y))
        unit = totals.mean() if are_of_sums else 1.0
        path = Path(
            l1_ratio=l1_ratio,
            penalties=(penalties[order] / unit).tolist(),
            fold_of_each_row=folds,
            splits=splits if folds is None else None,
            length=None,
            metric=None,
        )
        factors = (unit / totals).tolist() if are_of_sums else None
        options = self._options(min(max(tol, ROUNDING_ERROR), USUAL_ERROR), max_iter)
        fits = self._call(_native.solve_folds, options, path, self.data, self._target(y), factors)
        for message in fits.device_warnings:
            warn(message)
        if not fits.converged.all():
            message = (
                f"Objective did not converge in {np.sum(~fits.converged)} of the "
                f"{fits.converged.size} fits of the folds, so their scores are approximate. "
                "Raise max_iter, and see that every fold has rows of every class."
            )
            warn(message, ConvergenceWarning)
        if self.verbose:
            print(f"gradfit: fitted {len(splits)} folds at {len(penalties)} penalties")
        back = np.argsort(order)
        return fits.parameters[:, back], fits.iterations[:, back]

    def solve_by_svd(self, Y: Floats, ridge: float, cutoff: float) -> tuple[Floats, Floats, int]:
        options, target = self._options(), self._columns(Y)
        return self._call(_native.solve_by_svd, options, self.data, target, ridge, cutoff)

    def leave_one_out(self, Y: Floats, ridges: Floats, keep: bool) -> tuple[Floats, Floats | None]:
        options, target = self._options(), self._columns(Y)
        return self._call(_native.leave_one_out, options, self.data, target, ridges.tolist(), keep)

    def weight_of(self, rows: Any) -> float:
        return float(len(rows) if self.weights is None else self.weights[rows].sum())

    def _can_find_least_norm(self) -> bool:
        rows, columns = self.X.shape
        if columns < LEAST_NORM_LIMIT or (
            rows <= LEAST_NORM_LIMIT and self.loss == {"family": "linear"}
        ):
            return True
        warn(
            f"With no penalty and {columns:,} columns, the fit need not be that of least norm if "
            "several are equally good. A small penalty settles that, and is faster."
        )
        return False

    def _call(self, function: Callable[..., T], *arguments: Any) -> T:
        try:
            return function(*arguments)
        except ValueError as error:
            refusal = error
        # The library finds these as it reads, but users know scikit-learn's words for them.
        require_finite(self.X, "X")
        raise refusal

    def _target(self, y: Floats) -> Target:
        if y.size > len(y):
            return self._columns(y)
        return Target("y", np.ascontiguousarray(y.ravel()), self.labels, self.weights, None)

    def _columns(self, Y: Floats) -> Target:
        columns = _native.Dataset(Y.reshape(len(Y), -1), None, "cpu", None, None)
        return Target("y", np.empty(0), None, self.weights, None, several=columns)

    def _options(self, tol: float = 0.0, max_iter: int | None = None, **penalty: Any) -> Options:
        return Options(
            intercept=self.intercept,
            lower_bounds=NOT_NEGATIVE if self.positive else UNBOUNDED,
            threads=self.threads,
            tol=tol,
            max_iter=max_iter,
            standardize=False,
            solver="auto",
            learning_rate=None,
            batch_size=None,
            seed=0,
            verify=True,
            metrics=False,
            penalty_factors=UNBOUNDED,
            upper_bounds=UNBOUNDED,
            **self.loss,
            **penalty,
        )


def threads(n_jobs: int | None) -> int | None:
    """By default, as many as NumPy may use: joblib limits each of its workers by this variable."""
    limit = os.environ.get("OMP_NUM_THREADS", "")
    if n_jobs is None and limit.isdigit() and "RAYON_NUM_THREADS" not in os.environ:
        return int(limit) or None
    return _settings.threads(n_jobs)


def shortfall(found: _native.Solution, tol: float) -> Complaint | None:
    if found.stop == "separation":
        return (
            "Some rows can be predicted perfectly, so the best coefficients are infinite, and "
            "these are only where the fit stopped. A penalty makes them finite."
        ), SeparationWarning
    error = found.error
    if found.stop == "converged" or (error is not None and error <= max(tol, ROUNDING_ERROR)):
        return None
    advice = "Rounding allows no better: remove nearly collinear columns, or raise the penalty."
    if found.stop == "iteration limit":
        advice = "You might want to increase the number of iterations."
    left = "unknown" if error is None else f"about {error:.1e}"
    return (
        f"Objective did not converge. {advice} After {found.iterations} iteration(s), the error "
        f"of the coefficients is {left}, and tol is {tol:g}."
    ), ConvergenceWarning
