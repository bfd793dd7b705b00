"""The lasso and the elastic net. ``alpha`` stands beside half the mean squared error."""

from dataclasses import KW_ONLY
from numbers import Integral
from typing import Any, ClassVar, Self

import numpy as np
from scipy import sparse
from sklearn import get_config
from sklearn.base import MultiOutputMixin
from sklearn.utils.metadata_routing import UNUSED

from .._labels import Floats
from .._settings import Backend
from .._warnings import warn
from . import _input
from ._base import Regressor, estimator
from ._problem import Problem
from ._rules import listed_numbers


class NetModel(Regressor):
    precompute: Any
    max_iter: int
    tol: float

    def _fit_at(self, problem: Problem, y: Floats, alpha: float, l1_ratio: float) -> Self:
        columns = y.reshape(len(y), -1).T
        starts = self._start(len(columns), problem.X.shape[1])
        l1, l2 = alpha * l1_ratio, alpha * (1 - l1_ratio)
        fits = []
        for index, column in enumerate(columns):
            start = None if starts is None else starts[index : index + 1]
            found = problem.solve(column, l1, l2, tol=self.tol, max_iter=self.max_iter, start=start)
            fits.append(found.announced())
        self._adopt(np.concatenate([fit.parameters for fit in fits]), problem.X.dtype, y)
        # The library gives a gap for a converged fit with kinks. Any other is smooth, or unknown.
        gaps = [np.nan if fit.shortfall else fit.duality_gap or 0.0 for fit in fits]
        iterations = [fit.iterations for fit in fits]
        self.dual_gap_ = np.array(gaps, problem.X.dtype).squeeze()[()]
        self.n_iter_ = iterations if len(fits) > 1 else iterations[0]
        return self

    def _check_gram(self, problem: Problem) -> None:
        """A given Gram matrix saves gradfit nothing, but one of other rows is still a mistake."""
        X, weights = problem.X, problem.weights
        if isinstance(self.precompute, bool | np.bool_ | str) or sparse.issparse(X):
            return
        if problem.intercept and not np.allclose(np.average(X, 0, weights), 0, atol=1e-6):
            warn(
                "Gram matrix was provided but X was centered to fit intercept: recomputing Gram "
                "matrix.",
                UserWarning,
            )
            return
        shares = np.ones(len(X)) if weights is None else weights / weights.mean()
        gram, probe = np.asarray(self.precompute), np.linspace(1, 2, X.shape[1])
        expected = (X @ probe * shares) @ X
        allowed = 1e-4 * np.abs(expected).max()
        if gram.shape != 2 * probe.shape or not np.allclose(gram @ probe, expected, 0, allowed):
            raise ValueError("Gram matrix in precompute did not pass validation: it is not X.T @ X")


def alpha_grid(problem: Problem, y: Floats, l1_ratio: float, alphas: Any, eps: float) -> Floats:
    """The given alphas, or so many from the weakest that leaves every coefficient 0. They fall."""
    if not isinstance(alphas, Integral):
        return np.sort(listed_numbers("alphas", alphas, zero=True))[::-1]
    if l1_ratio == 0:
        raise ValueError(
            "Automatic alpha grid generation is not supported for l1_ratio=0. Please supply a grid "
            "by providing your estimator with the appropriate `alphas=` argument."
        )
    X, weights = problem.X, problem.weights
    residuals = y - np.average(y, weights=weights) if problem.intercept else y
    shares = residuals if weights is None else residuals * weights
    # In blocks, so that float32 rows are never widened all at once.
    blocks = [slice(start, start + 16_384) for start in range(0, len(y), 16_384)]
    slopes = sum(shares[rows] @ X[rows] for rows in blocks) / problem.total_weight
    strongest = np.max(slopes if problem.positive else np.abs(slopes)) / l1_ratio
    least = np.finfo(np.float64).resolution
    if strongest <= least:
        return np.full(int(alphas), least)
    return np.geomspace(strongest, eps * strongest, int(alphas))


class FixedNet(MultiOutputMixin, NetModel):
    alpha: float
    l1_ratio: float

    __metadata_request__fit: ClassVar = {"check_input": UNUSED}

    def fit(self, X: Any, y: Any, sample_weight: Any = None, check_input: bool = True) -> Self:
        """Fits one target, or each column of ``y`` by itself. The input is always checked."""
        X = self._training_rows(X)
        y = _input.targets(self, X, y)
        problem = Problem(self, X, _input.weights(sample_weight, X), self.fit_intercept)
        self._check_gram(problem)
        return self._fit_at(problem, y, self.alpha, self.l1_ratio)

    @property
    def sparse_coef_(self) -> Any:
        """``coef_`` as compressed rows."""
        as_array = get_config().get("sparse_interface") == "sparray"
        return (sparse.csr_array if as_array else sparse.csr_matrix)(np.atleast_2d(self.coef_))


@estimator
class ElasticNet(FixedNet):
    """As ``sklearn.linear_model.ElasticNet``, on a ``backend`` and ``device``.

    It minimises ``mean(residual²) / 2 + alpha * (r * sum(abs(w)) + (1 - r) * sum(w²) / 2)``, where
    ``r`` is ``l1_ratio``.
    """

    alpha: float = 1.0
    _: KW_ONLY
    l1_ratio: float = 0.5
    fit_intercept: bool = True
    precompute: Any = False
    max_iter: int = 1000
    copy_X: bool = True
    tol: float = 1e-4
    warm_start: bool = False
    positive: bool = False
    random_state: Any = None
    selection: str = "cyclic"
    backend: Backend = "auto"
    device: int | str | None = None


@estimator
class Lasso(FixedNet):
    """As ``sklearn.linear_model.Lasso``, on a ``backend`` and ``device``.

    It minimises ``mean(residual²) / 2 + alpha * sum(abs(w))``.
    """

    alpha: float = 1.0
    _: KW_ONLY
    fit_intercept: bool = True
    precompute: Any = False
    copy_X: bool = True
    max_iter: int = 1000
    tol: float = 1e-4
    warm_start: bool = False
    positive: bool = False
    random_state: Any = None
    selection: str = "cyclic"
    backend: Backend = "auto"
    device: int | str | None = None

    l1_ratio = 1.0
