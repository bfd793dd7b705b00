"""Choosing the penalty of a lasso or an elastic net, by the mean squared error of the folds."""

from dataclasses import KW_ONLY
from numbers import Integral
from typing import Any, ClassVar, Self

import numpy as np

from .._labels import Floats
from .._settings import Backend, Splits
from . import _input
from ._base import estimator
from ._elastic_net import NetModel, alpha_grid
from ._problem import Problem
from ._rules import FLAG, LIST, RULES, SHARE, Rule, among, listed_numbers
from ._search import Search

# The rows whose predictions at every alpha are held at once.
BLOCK_ROWS = 2048


class NetSearch(NetModel, Search):
    alphas: Any
    eps: float

    _rules: ClassVar[dict[str, Rule]] = RULES | {
        "l1_ratio": SHARE | LIST,
        "precompute": FLAG | among("auto") | LIST,
    }

    def fit(self, X: Any, y: Any, sample_weight: Any = None, **params: Any) -> Self:
        """Chooses ``alpha_`` and fits all the rows. ``params`` go to the splitter."""
        X = self._training_rows(X)
        _input.require_finite(X, "X")
        y = _input.targets(self, X, y)
        if y.size > len(y):
            raise ValueError(f"For multi-task outputs, use MultiTask{type(self).__name__}")
        y, weights = _input.one_column(y), _input.weights(sample_weight, X)
        ratios = listed_numbers("l1_ratio", getattr(self, "l1_ratio", 1.0), zero=True, most=1.0)
        problem = Problem(self, X, weights, self.fit_intercept)
        grids = np.array([alpha_grid(problem, y, r, self.alphas, self.eps) for r in ratios])
        splits = self._splits(X, y, self._route("fit", weights, params))
        errors = np.array(
            [self._errors(problem, y, splits, *path) for path in zip(grids, ratios, strict=True)]
        )

        best: Any = np.unravel_index(errors.mean(axis=2).argmin(), grids.shape)
        self.alpha_, self.mse_path_ = grids[best], errors.squeeze()
        self.alphas_ = grids if len(grids) > 1 and isinstance(self.alphas, Integral) else grids[0]
        if hasattr(self, "l1_ratio"):
            self.l1_ratio_ = ratios[best[0]]
        return self._fit_at(problem, y, self.alpha_, ratios[best[0]])

    def _errors(
        self, problem: Problem, y: Floats, splits: Splits, alphas: Floats, l1_ratio: float
    ) -> Floats:
        """Alphas x splits."""
        limits: dict[str, Any] = {"tol": self.tol, "max_iter": self.max_iter}
        paths = problem.solve_folds(y, splits, alphas, l1_ratio, **limits)[0][:, :, 0]
        sums = np.zeros((len(alphas), len(splits)))
        for split, (path, (_, test)) in enumerate(zip(paths, splits, strict=True)):
            if not (total := problem.weight_of(test)):
                raise ValueError(f"split {split} of cv has no rows of positive weight to score")
            for start in range(0, len(test), BLOCK_ROWS):
                rows = test[start : start + BLOCK_ROWS]
                errors = problem.X[rows] @ path[:, 1:].T
                errors += path[:, 0]
                errors -= y[rows, None]
                weights = np.ones(len(rows)) if problem.weights is None else problem.weights[rows]
                sums[:, split] += weights @ np.square(errors, out=errors) / total
        return sums


@estimator
class LassoCV(NetSearch):
    """As ``sklearn.linear_model.LassoCV``, on a ``backend`` and ``device``."""

    _: KW_ONLY
    eps: float = 1e-3
    alphas: Any = 100
    fit_intercept: bool = True
    precompute: Any = "auto"
    max_iter: int = 1000
    tol: float = 1e-4
    copy_X: bool = True
    cv: Any = None
    verbose: int = False
    n_jobs: int | None = None
    positive: bool = False
    random_state: Any = None
    selection: str = "cyclic"
    backend: Backend = "auto"
    device: int | str | None = None


@estimator
class ElasticNetCV(NetSearch):
    """As ``sklearn.linear_model.ElasticNetCV``, on a ``backend`` and ``device``."""

    _: KW_ONLY
    l1_ratio: Any = 0.5
    eps: float = 1e-3
    alphas: Any = 100
    fit_intercept: bool = True
    precompute: Any = "auto"
    max_iter: int = 1000
    tol: float = 1e-4
    cv: Any = None
    copy_X: bool = True
    verbose: int = 0
    n_jobs: int | None = None
    positive: bool = False
    random_state: Any = None
    selection: str = "cyclic"
    backend: Backend = "auto"
    device: int | str | None = None
