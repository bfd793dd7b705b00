"""What the families of counts and amounts share: a log link by default, and so exposures."""

from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import RegressorMixin
from sklearn.metrics import d2_tweedie_score
from sklearn.utils import Tags

from ._estimator import Estimator
from ._labels import Floats
from ._offsets import ROUTING
from ._penalty import ChosenPenalty, GivenPenalty
from ._predict import mean_under
from ._rows import Rows
from ._target import Columns, Encoding
from ._warnings import warn


class Amounts(RegressorMixin, Estimator):
    _power: ClassVar[float]
    """That of the mean, in the variance."""
    __metadata_request__fit: ClassVar = {"exposure": True}
    __metadata_request__score: ClassVar = {"exposure": True}
    __metadata_request__predict: ClassVar = {"exposure": True}

    def predict(self, X: Any, *, offset: Any = None, exposure: Any = None) -> Floats:
        """The expected target. If the fit had an exposure, pass one: 1 gives the rate."""
        self._require_fit()
        check_link(self._model.link, exposure)
        return self._predict(X, offset, mean_under(self._model.link), exposure)

    def score(
        self, X: Any, y: Any, sample_weight: Any = None, *, offset: Any = None, exposure: Any = None
    ) -> float:
        """D², the share of the deviance about the target's mean that is explained.

        Without the exposure that the fit had, each row gets the fit's mean one, with a warning.
        """
        X, y, sample_weight, offset, exposure = self._scored(X, y, sample_weight, offset, exposure)
        if offset is None and exposure is None and getattr(self, "_mean_exposure", None):
            message = f"each row is scored at the mean exposure, for want of their own; {ROUTING}"
            warn(message)
            offset, exposure = (0.0 if all(self._model.terms) else None), self._mean_exposure
        return self._explained(y, self.predict(X, offset=offset, exposure=exposure), sample_weight)

    def _explained(self, y: Any, means: Floats, weights: Any) -> float:
        power = self._power if self._model.power is None else self._model.power
        return float(d2_tweedie_score(y, means, sample_weight=weights, power=power))

    def _encoding(self, rows: Rows, name: str) -> Encoding:
        self._mean_exposure = None
        if rows.has_offsets and self.link in (None, "log"):
            weight, exposure = np.sum(rows.each_part(total_exposure), axis=0)
            self._mean_exposure = float(exposure / weight) if weight > 0 else None
        return super()._encoding(rows, name)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.positive_only = True
        return tags


class GivenAmounts(GivenPenalty, Amounts):
    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        offset: Any = None,
        exposure: Any = None,
        cluster: Any = None,
    ) -> Self:
        """Fits an array, a frame, a ``Dataset`` or a Dask collection.

        A weight of 2 equals a repeated row. ``exposure`` multiplies each row's expected target,
        and ``offset`` is added to its linear predictor.
        ``cluster`` has a label for each row, or two columns of them, for standard errors.
        """
        check_link(self.link, exposure)
        return self._fit(X, y, sample_weight, offset, exposure, cluster=cluster)


class ChosenAmounts(ChosenPenalty, Amounts):
    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        offset: Any = None,
        exposure: Any = None,
        groups: Any = None,
    ) -> Self:
        """As without ``CV``. Rows with the same value in ``groups`` share a fold."""
        check_link(self.link, exposure)
        return self._fit(X, y, sample_weight, offset, exposure, groups=groups)


def check_link(link: str | None, exposure: Any) -> None:
    if exposure is not None and link not in (None, "log"):
        raise ValueError(f'an exposure needs link="log", not {link!r}; any link takes an offset')


def total_exposure(columns: Columns) -> Floats:
    """The sum of the weights, and the weighted sum of the exposures."""
    assert columns.offsets is not None
    weights = np.ones(len(columns.y)) if columns.weights is None else columns.weights
    used = weights > 0
    # The fit itself refuses offsets and weights that give no sum.
    with np.errstate(all="ignore"):
        return np.array([weights.sum(), weights[used] @ np.exp(columns.offsets[used])])
