"""Ordinary least squares."""

from dataclasses import KW_ONLY
from typing import Any, Self

import numpy as np
from scipy.sparse import issparse
from sklearn.base import MultiOutputMixin
from sklearn.utils import Tags

from .._labels import Floats
from .._settings import Backend
from .._warnings import warn
from . import _input
from ._base import Regressor, estimator
from ._problem import Problem
from ._ridge import solve_ridge

# Beyond this condition number, only a solver that scales the columns keeps ten digits.
CONDITION_LIMIT = 1e6


@estimator
class LinearRegression(MultiOutputMixin, Regressor):
    """Least squares, as ``sklearn.linear_model.LinearRegression``, on a ``backend`` and ``device``.

    Of many equally good fits, it gives that of least norm. For dense rows, singular values under
    ``tol`` times the largest count as 0.
    """

    _: KW_ONLY
    fit_intercept: bool = True
    copy_X: bool = True
    tol: float = 1e-6
    n_jobs: int | None = None
    positive: bool = False
    backend: Backend = "auto"
    device: int | str | None = None

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fits one target, or one for each column of ``y``."""
        X = self._training_rows(X)
        y = _input.targets(self, X, y)
        if self.positive and issparse(X):
            raise TypeError("Sparse data was passed for X, but dense data is required.")
        problem = Problem(self, X, _input.weights(sample_weight, X), self.fit_intercept)
        parameters = None if self.positive or issparse(X) else self._decompose(problem, y)
        if parameters is None:
            parameters, _ = solve_ridge(problem, y, np.zeros(1), self.tol if issparse(X) else None)
        self._adopt(parameters, X.dtype, y)
        if y.ndim == 2:
            self.coef_ = np.atleast_2d(self.coef_)
        return self

    def _decompose(self, problem: Problem, y: Floats) -> Floats | None:
        """Sets the singular values. Their fit is returned unless the solver is to make it."""
        parameters, values, self.rank_ = problem.solve_by_svd(y, 0.0, self.tol)
        rows, columns = problem.X.shape
        # Rows without weight add only zeros.
        self.singular_ = np.zeros(min(rows, columns), problem.X.dtype)
        self.singular_[: len(values)] = values
        if self.rank_ == columns:
            is_exact = values[0] <= CONDITION_LIMIT * values[-1]
            return parameters if is_exact and not problem.wants_gpu else None
        if self.rank_ < min(rows - 1, columns):
            self._warn_of_units(problem.X, values[0])
        return parameters

    def _warn_of_units(self, X: Any, largest: float) -> None:
        spreads = np.ptp(X, axis=0) * np.sqrt(len(X))
        lost = np.flatnonzero((spreads > 0) & (spreads < 10 * self.tol * largest))
        if len(lost):
            warn(
                f"Column {lost[0]} is in such small units beside the others that tol={self.tol:g} "
                "leaves it out of the fit, as in scikit-learn. Scale the columns, or set tol=0."
            )

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = not self.positive
        return tags
