"""Least squares."""

from dataclasses import dataclass, replace
from typing import Any, Self

from sklearn.base import RegressorMixin
from sklearn.metrics import r2_score
from sklearn.utils import Tags

from . import _settings
from ._estimator import Estimator
from ._labels import Floats
from ._penalty import CHOSEN_DOC, GIVEN_DOC, ChosenPenalty, GivenPenalty
from ._predict import mean_under
from ._settings import Options


class Linear(RegressorMixin, Estimator):
    _family = "linear"

    def predict(self, X: Any, *, offset: Any = None) -> Floats:
        """The predicted target. A model that was fitted with an offset needs one."""
        self._require_fit()
        return self._predict(X, offset, mean_under(self._model.link))

    def score(self, X: Any, y: Any, sample_weight: Any = None, *, offset: Any = None) -> float:
        """R², the share of the variance that is explained. Of several targets, its mean."""
        X, y, sample_weight, offset = self._scored(X, y, sample_weight, offset)
        return float(r2_score(y, self.predict(X, offset=offset), sample_weight=sample_weight))


@dataclass(kw_only=True, repr=False, eq=False)
class LinearRegression(GivenPenalty, Linear):
    __doc__ = f"""Least squares, ridge, lasso or elastic net. A row's loss is ``(eta - y)**2 / 2``.

    Parameters
    ----------
    least_norm : bool, default=False
        Where many fits are equally good, take that of least ``sum(w**2)``, as scikit-learn does.
        By default, columns that earlier ones determine get 0. Refused with a penalty.{GIVEN_DOC}"""

    least_norm: bool = False
    _takes_several_targets = True

    def _options(self, family: str) -> Options:
        least_norm = _settings.flag("least_norm", self.least_norm)
        return replace(super()._options(family), least_norm=least_norm)

    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, *, offset: Any = None, cluster: Any = None
    ) -> Self:
        """Fits an array, a frame, a ``Dataset`` or a Dask collection.

        A weight of 2 equals a repeated row. ``offset`` is added to each row's prediction. A ``y``
        of several columns gives ``coef_`` a row for each.
        ``cluster`` has a label for each row, or two columns of them, for standard errors.
        """
        return self._fit(X, y, sample_weight, offset, cluster=cluster)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags


class LinearRegressionCV(ChosenPenalty, Linear):
    __doc__ = f"""Linear regression with a penalty chosen by cross-validation, by default on RMSE.

    Parameters
    ----------{CHOSEN_DOC}"""

    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, *, offset: Any = None, groups: Any = None
    ) -> Self:
        """As ``LinearRegression.fit``. Rows with the same value in ``groups`` share a fold."""
        return self._fit(X, y, sample_weight, offset, groups=groups)
