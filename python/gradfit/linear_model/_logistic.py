"""Logistic regression. ``1 / C`` stands beside the sum of the log losses."""

import math
from dataclasses import KW_ONLY
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse, special
from sklearn import get_config
from sklearn.utils import compute_class_weight
from sklearn.utils.validation import check_is_fitted

from .._labels import Floats
from .._settings import Backend
from .._warnings import warn
from . import _input
from ._base import Classifier, estimator
from ._logistic_penalty import SOLVERS, check_solver, named_penalty, warn_of_unused
from ._problem import Problem
from ._rules import NONE, RULES, SHARE, Rule, among, count

# A class without weight has no finite intercept. With this share of the weight it has one, and
# moves the other classes by as little.
VANISHING_SHARE = 1e-10


class LogisticModel(Classifier):
    solver: str
    tol: float
    max_iter: int
    intercept_scaling: float
    class_weight: Any

    _rules: ClassVar[dict[str, Rule]] = RULES | {
        "l1_ratio": SHARE | NONE,
        "max_iter": count(0),
        "penalty": among("l1", "l2", "elasticnet", "deprecated") | NONE,
        "solver": among(*SOLVERS),
    }

    def predict_proba(self, X: Any) -> NDArray[Any]:
        """Each row's probability of each of ``classes_``."""
        scores = self.decision_function(X)
        chances: NDArray[Any] = (
            special.softmax(scores, axis=1)
            if scores.ndim == 2
            else special.expit(np.column_stack([-scores, scores]))
        )
        return chances

    def predict_log_proba(self, X: Any) -> NDArray[Any]:
        """The logarithms of those probabilities, which are finite however small they are."""
        scores = self.decision_function(X)
        logarithms: NDArray[Any] = (
            special.log_softmax(scores, axis=1)
            if scores.ndim == 2
            else special.log_expit(np.column_stack([-scores, scores]))
        )
        return logarithms

    def sparsify(self) -> Self:
        """Stores ``coef_`` as compressed rows."""
        check_is_fitted(self)
        as_array = get_config().get("sparse_interface") == "sparray"
        self.coef_ = (sparse.csr_array if as_array else sparse.csr_matrix)(self.coef_)
        return self

    def densify(self) -> Self:
        """Stores ``coef_`` as an array again."""
        check_is_fitted(self)
        self.coef_ = self.coef_.toarray() if sparse.issparse(self.coef_) else self.coef_
        return self

    def _labels(self, X: Any, y: Any) -> tuple[NDArray[Any], Floats]:
        """Sets ``classes_``. It returns the labels, and their places among those."""
        y = _input.one_column(_input.given_target(self, X, y, None))
        classes, codes = _input.classes_and_codes(y)
        if len(classes) < 2:
            raise ValueError(
                "This solver needs samples of at least 2 classes in the data, but the data "
                f"contains only one class: {classes[0]!r}"
            )
        if len(classes) > 2 and self.solver == "liblinear":
            raise ValueError(
                "The 'liblinear' solver does not support multiclass classification. Name another "
                "solver, or wrap the estimator in OneVsRestClassifier."
            )
        self.classes_ = classes
        return y, codes.astype(np.float64)

    def _problem(self, X: Any, y: NDArray[Any], codes: Floats, weights: Floats | None) -> Problem:
        if self.class_weight is not None or weights is not None:
            weights = self._weighted(y, codes.astype(np.intp), weights)
        if self._penalises_intercept():
            constant = np.full((X.shape[0], 1), self.intercept_scaling, np.float64)
            X = sparse.hstack([X, constant], "csr") if sparse.issparse(X) else np.c_[X, constant]
        problem = Problem(self, X, weights, self.fit_intercept and not self._penalises_intercept())
        problem.labels = [str(code) for code in range(len(self.classes_))]
        problem.loss = {"family": "logistic" if len(self.classes_) == 2 else "multinomial"}
        return problem

    def _weighted(self, y: NDArray[Any], codes: NDArray[np.intp], given: Floats | None) -> Floats:
        weights = np.ones(len(y)) if given is None else given
        if self.class_weight == "balanced":
            totals = np.bincount(codes, weights)
            weights = weights * (totals.mean() / np.where(totals > 0, totals, 1))[codes]
        elif self.class_weight is not None:
            of_class = compute_class_weight(self.class_weight, classes=self.classes_, y=y)
            weights = weights * of_class[codes]
        is_weightless = (np.bincount(codes, weights) == 0)[codes]
        return np.where(is_weightless, VANISHING_SHARE * weights.mean(), weights)

    def _penalises_intercept(self) -> bool:
        """liblinear's intercept is the coefficient of one more column."""
        return self.solver == "liblinear" and self.fit_intercept

    def _as_reported(self, parameters: Floats, is_penalised: bool) -> Floats:
        """Any number of fits' parameters, with the intercept first."""
        if self._penalises_intercept():
            intercepts = parameters[..., -1:] * self.intercept_scaling
            return np.concatenate([intercepts, parameters[..., 1:-1]], axis=-1)
        if parameters.shape[-2] > 1:
            # A softmax ignores a shift of every class, wherever no penalty settles it.
            loose = parameters[..., : 1 if is_penalised else None]
            loose -= loose.mean(axis=-2, keepdims=True)
        return parameters

    def _solve(
        self, problem: Problem, codes: Floats, C: float, l1_ratio: float, start: Floats | None
    ) -> tuple[Floats, int]:
        penalty = 1 / (C * problem.total_weight)
        l1, l2 = penalty * l1_ratio, penalty * (1 - l1_ratio)
        found = problem.solve(codes, l1, l2, tol=self.tol, max_iter=self.max_iter, start=start)
        return self._as_reported(found.announced().parameters, penalty > 0), found.iterations

    def _adopt_classes(self, parameters: Floats, dtype: Any = np.float64) -> None:
        self.coef_ = parameters[:, 1:].astype(dtype, order="C")
        self.intercept_ = parameters[:, 0].astype(dtype)


@estimator
class LogisticRegression(LogisticModel):
    """As ``sklearn.linear_model.LogisticRegression``, on a ``backend`` and ``device``.

    It minimises ``C * sum(weight * log_loss) + r * sum(abs(w)) + (1 - r) * sum(w²) / 2``, where
    ``r`` is ``l1_ratio``. With ``solver="liblinear"``, the intercept is penalised too.
    """

    penalty: str | None = "deprecated"
    _: KW_ONLY
    C: float = 1.0
    l1_ratio: float | None = 0.0
    dual: bool = False
    tol: float = 1e-4
    fit_intercept: bool = True
    intercept_scaling: float = 1
    class_weight: Any = None
    random_state: Any = None
    solver: str = "lbfgs"
    max_iter: int = 100
    verbose: int = 0
    warm_start: bool = False
    n_jobs: int | None = None
    backend: Backend = "auto"
    device: int | str | None = None

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fits two classes by the logistic function, and more by the softmax."""
        X = self._training_rows(X)
        C, l1_ratio = self._penalty()
        if self.n_jobs is not None:
            message = (
                "'n_jobs' has no effect in scikit-learn, and goes in 1.10. Here it is threads."
            )
            warn(message, FutureWarning)
        y, codes = self._labels(X, y)
        problem = self._problem(X, y, codes, _input.weights(sample_weight, X))
        outputs = len(self.classes_) if len(self.classes_) > 2 else 1
        is_liblinear = self.solver == "liblinear"
        start = None if is_liblinear else self._start(outputs, X.shape[1])
        parameters, iterations = self._solve(problem, codes, C, l1_ratio, start)
        self._adopt_classes(parameters, np.float64 if is_liblinear else X.dtype)
        self.n_iter_ = np.array([iterations], np.int32)
        return self

    def _penalty(self) -> tuple[float, float]:
        """``C`` and the lasso's share."""
        penalty, given = self.penalty, self.l1_ratio
        fixed = named_penalty(penalty, "l1_ratio", given)
        if fixed is not None and given is not None:
            if 0 < given < 1:
                warn_of_unused("l1_ratio", penalty)
            if penalty is not None and given != fixed:
                message = f"Inconsistent values: penalty={penalty} with l1_ratio={given}."
                warn(f"{message} The penalty is followed.", UserWarning)
        if penalty is None and self.C not in (1.0, math.inf):
            warn("Setting penalty=None will ignore the C and l1_ratio parameters", UserWarning)
        C, l1_ratio = math.inf if penalty is None else self.C, given if fixed is None else fixed
        check_solver(self.solver, self.dual, [l1_ratio or 0.0], is_penalised=math.isfinite(C))
        return float(C), float(l1_ratio or 0.0)
