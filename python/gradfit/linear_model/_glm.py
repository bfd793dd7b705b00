"""Tweedie regressions. ``alpha`` stands beside half the mean deviance, as a ridge."""

from dataclasses import KW_ONLY
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.metrics import d2_tweedie_score
from sklearn.utils import Tags

from .._labels import Floats
from .._settings import Backend
from . import _input
from ._base import Regressor, estimator
from ._problem import Problem
from ._rules import POSITIVE, RULES, Rule, among

FAMILY_OF_POWER = {0.0: "linear", 1.0: "poisson", 2.0: "gamma"}


class TweedieModel(Regressor):
    power: float
    link: str
    alpha: float
    max_iter: int
    tol: float

    _rules: ClassVar[dict[str, Rule]] = RULES | {
        "solver": among("lbfgs", "newton-cholesky"),
        "tol": POSITIVE,
    }

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fits one target, which must lie in the range of the distribution."""
        X = self._training_rows(X)
        y = self._checked_target(X, y)
        problem = Problem(self, X, _input.weights(sample_weight, X), self.fit_intercept)
        problem.loss = {"family": FAMILY_OF_POWER.get(self.power, "tweedie")}
        if self._link() != ("log" if self.power else "identity"):
            problem.loss["link"] = self._link()
        if self.power not in FAMILY_OF_POWER:
            problem.loss["power"] = self.power
        start = self._start(1, X.shape[1])
        is_ridge = problem.loss == {"family": "linear"}
        found = problem.solve(
            y, 0, self.alpha, tol=self.tol, max_iter=self.max_iter, start=start, is_direct=is_ridge
        )
        self._adopt(found.announced().parameters, X.dtype, y)
        self.n_iter_ = found.iterations
        return self

    def predict(self, X: Any) -> NDArray[Any]:
        """The mean of each row's target."""
        scores = self._linear_predictor(X)
        return np.exp(scores) if self._link() == "log" else scores

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """D², the share of the deviance that the model explains."""
        means = self.predict(X)
        y, weights = self._checked_target(means, y), _input.weights(sample_weight, means)
        return float(d2_tweedie_score(y, means, sample_weight=weights, power=self.power))

    def _link(self) -> str:
        return self.link if self.link != "auto" else "log" if self.power > 0 else "identity"

    def _checked_target(self, X: Any, y: Any) -> Floats:
        column: Floats = _input.one_column(_input.targets(self, X, y))
        least = column.min()
        if (self.power > 0 and least < 0) or (self.power >= 2 and least == 0):
            wanted = "positive" if self.power >= 2 else "0 or more"
            raise ValueError(
                "Some value(s) of y are out of the valid range of the loss: with a power of "
                f"{self.power:g}, they must be {wanted}."
            )
        return column

    def _get_loss(self) -> Any:
        """scikit-learn's description of the loss, from which skl2onnx reads the link."""
        from sklearn._loss import HalfTweedieLoss, HalfTweedieLossIdentity

        return (HalfTweedieLoss if self._link() == "log" else HalfTweedieLossIdentity)(
            power=self.power
        )

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        # Tags are read before the parameters are checked.
        tags.target_tags.positive_only = POSITIVE.holds(self.power)
        return tags


@estimator
class LogLinkModel(TweedieModel):
    _: KW_ONLY
    alpha: float = 1.0
    fit_intercept: bool = True
    solver: str = "lbfgs"
    max_iter: int = 100
    tol: float = 1e-4
    warm_start: bool = False
    verbose: int = 0
    backend: Backend = "auto"
    device: int | str | None = None

    link = "log"


class PoissonRegressor(LogLinkModel):
    """As ``sklearn.linear_model.PoissonRegressor``, on a ``backend`` and ``device``."""

    power = 1.0


class GammaRegressor(LogLinkModel):
    """As ``sklearn.linear_model.GammaRegressor``, on a ``backend`` and ``device``."""

    power = 2.0


@estimator
class TweedieRegressor(TweedieModel):
    """As ``sklearn.linear_model.TweedieRegressor``, on a ``backend`` and ``device``."""

    _: KW_ONLY
    power: float = 0.0
    alpha: float = 1.0
    fit_intercept: bool = True
    link: str = "auto"
    solver: str = "lbfgs"
    max_iter: int = 100
    tol: float = 1e-4
    warm_start: bool = False
    verbose: int = 0
    backend: Backend = "auto"
    device: int | str | None = None
