"""Choosing a ridge: by leaving out each row, from one decomposition, or on any splits."""

from dataclasses import KW_ONLY
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import issparse
from sklearn.base import BaseEstimator, ClassifierMixin, MultiOutputMixin, RegressorMixin
from sklearn.model_selection import GridSearchCV

from .._labels import Floats
from .._settings import Backend
from .._warnings import warn
from . import _input
from ._base import Regressor, best_classes, estimator
from ._problem import Problem
from ._ridge import Ridge, RidgeClassifier, SignClassifier, solve_ridge
from ._rules import LIST, POSITIVE, RULES, Rule, listed_numbers
from ._search import Search, is_routing


class GivenPredictions(RegressorMixin, BaseEstimator):
    """Shows a scorer predictions that have been made already, as its ``X``."""

    def predict(self, X: Floats) -> Floats:
        return X


class GivenDecisions(ClassifierMixin, BaseEstimator):
    """Likewise for the scores of classes, or of several labels."""

    def __init__(self, classes: NDArray[Any], is_multilabel: bool) -> None:
        self.classes_, self.classes, self.is_multilabel = classes, classes, is_multilabel

    def decision_function(self, X: Floats) -> Floats:
        return X

    def predict(self, X: Floats) -> Any:
        return (X > 0).astype(int) if self.is_multilabel else self.classes[best_classes(X)]


class RidgeSearch(Search):
    alphas: Any
    scoring: Any
    store_cv_results: bool
    backend: Backend
    device: int | str | None
    alpha_: Any
    best_score_: Any

    _rules: ClassVar[dict[str, Rule]] = RULES | {"alphas": LIST | POSITIVE}
    _model: ClassVar[type[Ridge] | type[RidgeClassifier]]

    def _fit(
        self, X: Any, y: Any, targets: Floats, weights: Floats | None, params: dict[str, Any]
    ) -> Self:
        """``y`` is what scorers see, and ``targets`` what is fitted."""
        alphas = listed_numbers("alphas", self.alphas, zero=self.cv is not None)
        for_scorer = self._route("fit", weights, params).for_scorer
        problem = Problem(self, X, weights, self.fit_intercept)
        if self.cv is None:
            self._leave_out_rows(problem, y, targets, alphas, for_scorer)
        else:
            self._search_splits(problem, y, alphas, params)
        tol = Ridge.tol if issparse(X) else None
        self._adopt(solve_ridge(problem, targets, np.ravel(self.alpha_), tol)[0], X.dtype, targets)
        return self

    def _search_splits(
        self, problem: Problem, y: Any, alphas: Floats, params: dict[str, Any]
    ) -> None:
        for name in ("store_cv_results", "alpha_per_target"):
            if getattr(self, name, False):
                raise ValueError(f"cv!=None and {name}=True are incompatible")
        _input.require_finite(problem.X, "X")
        shared = {name: getattr(self, name) for name in ("fit_intercept", "backend", "device")}
        model = self._model(**shared)
        if is_routing():
            model.set_fit_request(sample_weight=True).set_score_request(sample_weight=True)
        if problem.weights is not None:
            params = params | {"sample_weight": problem.weights}
        grid = GridSearchCV(model, {"alpha": alphas}, cv=self.cv, scoring=self.scoring, refit=False)
        grid.fit(problem.X, y, **params)
        self.alpha_, self.best_score_ = grid.best_params_["alpha"], grid.best_score_

    def _leave_out_rows(
        self, problem: Problem, y: Any, targets: Floats, alphas: Floats, metadata: dict[str, Any]
    ) -> None:
        scorer, rows = self._scorer(), len(targets)
        is_apart = getattr(self, "alpha_per_target", False) and targets.size > rows
        keep = bool(self.store_cv_results) or scorer is not None
        squares, results = problem.leave_one_out(targets, alphas, keep)
        scores = -(squares if is_apart else squares.mean(axis=1)) / rows
        if results is not None and scorer is None:
            results = results**2 * (1 if problem.weights is None else problem.weights[:, None])
        elif results is not None:
            results = targets.reshape(rows, -1) - results
            parts = range(targets[0].size) if is_apart else [slice(None)]
            scores = self._score_predictions(results, y, parts, metadata).reshape(scores.shape)
        if results is not None and self.store_cv_results:
            table = np.moveaxis(results, 0, -1).reshape(*targets.shape, len(alphas))
            self.cv_results_ = table.astype(problem.X.dtype)
        best = np.where(np.isnan(scores), -np.inf, scores).argmax(axis=0)
        self.alpha_ = alphas[best] if is_apart else float(alphas[best])
        self.best_score_ = scores[best, np.arange(len(best))] if is_apart else scores[best]

    def _score_predictions(
        self, predictions: Floats, y: Any, parts: Any, metadata: dict[str, Any]
    ) -> Floats:
        """Alphas x parts, each of which picks some of the targets."""
        scorer, given = self._scorer(), self._stand_in()

        def score(made: Floats, part: Any) -> Any:
            truth = y if y.ndim == 1 else y[:, part]
            made = made[:, 0] if y.ndim == made.shape[1] == 1 else made[:, part]
            return scorer(given, made, truth, **metadata)

        return np.array([[score(made, part) for part in parts] for made in predictions], float)

    def _stand_in(self) -> BaseEstimator:
        return GivenPredictions()


@estimator
class RidgeCV(MultiOutputMixin, Regressor, RidgeSearch):
    """As ``sklearn.linear_model.RidgeCV``, on a ``backend`` and ``device``.

    Without ``cv``, each row is left out in turn, at the cost of one decomposition on the CPU.
    """

    alphas: Any = (0.1, 1.0, 10.0)
    _: KW_ONLY
    fit_intercept: bool = True
    scoring: Any = None
    cv: Any = None
    gcv_mode: str | None = None
    store_cv_results: bool = False
    alpha_per_target: bool = False
    backend: Backend = "auto"
    device: int | str | None = None

    _model: ClassVar = Ridge

    def fit(self, X: Any, y: Any, sample_weight: Any = None, **params: Any) -> Self:
        """Chooses ``alpha_`` and fits all the rows. ``params`` go to the splitter and scorer."""
        X = self._training_rows(X)
        if self.gcv_mode == "svd" and issparse(X):
            message = "The 'svd' mode is not supported for sparse X by scikit-learn; use 'auto'"
            warn(message, FutureWarning)
        y = _input.targets(self, X, y)
        return self._fit(X, y, y, _input.weights(sample_weight, X), params)


@estimator
class RidgeClassifierCV(SignClassifier, RidgeSearch):
    """As ``sklearn.linear_model.RidgeClassifierCV``, on a ``backend`` and ``device``."""

    alphas: Any = (0.1, 1.0, 10.0)
    _: KW_ONLY
    fit_intercept: bool = True
    scoring: Any = None
    cv: Any = None
    class_weight: Any = None
    store_cv_results: bool = False
    backend: Backend = "auto"
    device: int | str | None = None

    _model: ClassVar = RidgeClassifier

    def fit(self, X: Any, y: Any, sample_weight: Any = None, **params: Any) -> Self:
        """Chooses ``alpha_`` and fits all the rows. ``params`` go to the splitter and scorer."""
        X = self._training_rows(X)
        y, signs, weights = self._signs(X, y, sample_weight)
        return self._fit(X, (signs > 0).astype(int) if y.ndim == 2 else y, signs, weights, params)

    def _stand_in(self) -> BaseEstimator:
        return GivenDecisions(self.classes_, self._is_multilabel)
