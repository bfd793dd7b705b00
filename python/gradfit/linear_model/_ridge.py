"""Ridge regression, and classification by it. ``alpha`` stands beside the sum of squares."""

from dataclasses import KW_ONLY
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import issparse
from sklearn.base import MultiOutputMixin
from sklearn.utils import Tags, compute_sample_weight
from sklearn.utils.multiclass import is_multilabel

from .._labels import Floats
from .._settings import Backend
from . import _input
from ._base import Classifier, LinearModel, Regressor, estimator
from ._problem import USUAL_ERROR, Problem, Solution
from ._rules import LIST, NONE, NOT_NEGATIVE, RULES, Rule, among, count, listed_numbers

DIRECT_SOLVERS = ("svd", "cholesky")
COUNTING_SOLVERS = ("lsqr", "sag", "saga")
# The most rows or columns, whichever are fewer, that are decomposed when the solver falls short.
MOST_DECOMPOSED = 4096


def solve_ridge(
    problem: Problem, y: Floats, alphas: Floats, tol: float | None, max_iter: int | None = None
) -> tuple[Floats, NDArray[np.int32]]:
    """The parameters and iterations of each target. Without ``tol``, the solution is exact."""

    rows, columns = problem.X.shape
    can_decompose = not problem.positive and min(rows, columns) <= MOST_DECOMPOSED

    def solve(y: Floats, alpha: float) -> Solution:
        if alpha == 0 and rows <= columns and can_decompose:
            # The solver would refuse rows that repeat each other.
            return Solution(problem.solve_by_svd(y, 0.0, 0.0)[0], 1)
        l2, allowed = alpha / problem.total_weight, USUAL_ERROR if tol is None else tol
        found = problem.solve(y, 0, l2, tol=allowed, max_iter=max_iter, is_direct=tol is None)
        if found.shortfall and can_decompose and found.iterations != max_iter:
            # A ridge that is lost in rounding leaves the fit of least norm.
            return Solution(problem.solve_by_svd(y, alpha, 0.0)[0], found.iterations)
        return found.announced()

    count = y[0].size
    if len(alphas) not in (1, count):
        raise ValueError(
            f"Number of targets and number of penalties do not correspond: {len(alphas)} != {count}"
        )
    parameters, iterations = np.empty((count, 1 + columns)), np.empty(count, np.int32)
    distinct = set(alphas.tolist())
    for alpha in distinct:
        own = slice(None) if len(distinct) == 1 else alphas == alpha
        parameters[own], iterations[own], *_ = solve(y.reshape(len(y), -1)[:, own], alpha)
    return parameters, iterations


class RidgeModel(LinearModel):
    alpha: Any
    max_iter: int | None
    tol: float
    solver: str
    positive: bool

    _rules: ClassVar[dict[str, Rule]] = RULES | {
        "alpha": NOT_NEGATIVE | LIST,
        "max_iter": count(1) | NONE,
        "solver": among("auto", *DIRECT_SOLVERS, *COUNTING_SOLVERS, "sparse_cg", "lbfgs"),
    }

    def _fit(self, X: Any, y: Floats, weights: Floats | None) -> Self:
        solver = self._named_solver(issparse(X))
        alphas = listed_numbers("alpha", np.ravel(self.alpha), zero=True)
        limits = (None, None) if solver in DIRECT_SOLVERS else (self.tol, self.max_iter)
        problem = Problem(self, X, weights, self.fit_intercept)
        parameters, iterations = solve_ridge(problem, y, alphas, *limits)
        self._adopt(parameters, X.dtype, y)
        # Under "auto" scikit-learn gives None too, for which it fails its own check_estimator.
        is_counted = self.solver in ("auto", *COUNTING_SOLVERS)
        self.solver_, self.n_iter_ = solver, iterations if is_counted else None
        return self

    def _named_solver(self, is_sparse: bool) -> str:
        """The one that scikit-learn would run, or its refusal."""
        solver = self.solver
        if solver == "auto":
            return "lbfgs" if self.positive else "sparse_cg" if is_sparse else "cholesky"
        if self.positive and solver != "lbfgs":
            raise ValueError(f"solver={solver!r} does not support positive fitting; use 'auto'")
        if solver == "lbfgs" and not self.positive:
            raise ValueError("'lbfgs' solver can be used only when positive=True; use 'auto'")
        if is_sparse and not self._takes_sparse_rows():
            raise ValueError(f"solver={solver!r} does not support these sparse rows; use 'auto'")
        return solver

    def _takes_sparse_rows(self) -> bool:
        return self.solver not in (("svd", "cholesky", "saga") if self.fit_intercept else ("svd",))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = self._takes_sparse_rows()
        return tags


@estimator
class Ridge(MultiOutputMixin, Regressor, RidgeModel):
    """As ``sklearn.linear_model.Ridge``, on a ``backend`` and ``device``.

    It minimises ``sum(weight * residual²) + alpha * sum(w²)``. Each target may have its own
    ``alpha``.
    """

    alpha: Any = 1.0
    _: KW_ONLY
    fit_intercept: bool = True
    copy_X: bool = True
    max_iter: int | None = None
    tol: float = 1e-4
    solver: str = "auto"
    positive: bool = False
    random_state: Any = None
    backend: Backend = "auto"
    device: int | str | None = None

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fits one target, or one for each column of ``y``."""
        X = self._training_rows(X)
        return self._fit(X, _input.targets(self, X, y), _input.weights(sample_weight, X))


class SignClassifier(Classifier):
    """Regresses a column of 1 and -1 for each class, or for each of several labels."""

    class_weight: Any

    def _signs(self, X: Any, y: Any, sample_weight: Any) -> tuple[Any, Floats, Floats | None]:
        """The labels as an array, their signs, and the weights with those of the classes."""
        y = _input.given_target(self, X, y.toarray() if issparse(y) else y, None)
        self._is_multilabel = y.ndim == 2 and bool(is_multilabel(y))
        if self._is_multilabel:
            self.classes_, has_label = np.arange(y.shape[1]), (y == y.max()) & (y != 0)
        else:
            y = _input.one_column(y)
            self.classes_, codes = _input.classes_and_codes(y)
            count = len(self.classes_)
            has_label = codes[:, None] == (np.arange(count) if count > 2 else 1)
        weights = _input.weights(sample_weight, X)
        if self.class_weight:
            of_class = compute_sample_weight(self.class_weight, y)
            weights = _input.weights(of_class if weights is None else of_class * weights, X)
        return y, np.where(has_label, 1.0, -1.0), weights

    def predict(self, X: Any) -> NDArray[Any]:
        """The class of each row, or for several labels, whether it has each."""
        if getattr(self, "_is_multilabel", False):
            return (self.decision_function(X) > 0).astype(int)
        return super().predict(X)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        return tags


@estimator
class RidgeClassifier(SignClassifier, RidgeModel):
    """As ``sklearn.linear_model.RidgeClassifier``, on a ``backend`` and ``device``."""

    alpha: Any = 1.0
    _: KW_ONLY
    fit_intercept: bool = True
    copy_X: bool = True
    max_iter: int | None = None
    tol: float = 1e-4
    class_weight: Any = None
    solver: str = "auto"
    positive: bool = False
    random_state: Any = None
    backend: Backend = "auto"
    device: int | str | None = None

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fits classes, or a column of 0 and 1 for each of several labels."""
        X = self._training_rows(X)
        return self._fit(X, *self._signs(X, y, sample_weight)[1:])
