"""Counts."""

from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import RegressorMixin
from sklearn.metrics import d2_tweedie_score
from sklearn.utils import Tags

from ._estimator import Estimator
from ._labels import Floats
from ._offsets import ROUTING
from ._penalty import CHOSEN_DOC, GIVEN_DOC, ChosenPenalty, GivenPenalty
from ._rows import Rows
from ._target import Columns, Encoding
from ._warnings import warn


class Poisson(RegressorMixin, Estimator):
    _family = "poisson"
    __metadata_request__fit: ClassVar = {"exposure": True}
    __metadata_request__score: ClassVar = {"exposure": True}
    __metadata_request__predict: ClassVar = {"exposure": True}

    def predict(self, X: Any, *, offset: Any = None, exposure: Any = None) -> Floats:
        """The expected count. If the fit had an exposure, pass one: 1 gives the rate."""
        return self._predict(X, offset, expected_count, exposure)

    def score(
        self, X: Any, y: Any, sample_weight: Any = None, *, offset: Any = None, exposure: Any = None
    ) -> float:
        """D², the share of the deviance about the mean count that is explained.

        Without the exposure that the fit had, each row gets the fit's mean one, with a warning.
        """
        X, y, sample_weight, offset, exposure = self._scored(X, y, sample_weight, offset, exposure)
        if offset is None and exposure is None and getattr(self, "_mean_exposure", None):
            message = f"each row is scored at the mean exposure, for want of their own; {ROUTING}"
            warn(message)
            offset, exposure = (0.0 if all(self._model.terms) else None), self._mean_exposure
        counts = self.predict(X, offset=offset, exposure=exposure)
        return float(d2_tweedie_score(y, counts, sample_weight=sample_weight, power=1))

    def _encoding(self, rows: Rows, name: str) -> Encoding:
        self._mean_exposure = None
        weight, exposure = (
            np.sum(rows.each_part(total_exposure), axis=0) if rows.has_offsets else (0, 0)
        )
        if weight > 0:
            self._mean_exposure = float(exposure / weight)
        return super()._encoding(rows, name)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.positive_only = True
        return tags


class PoissonRegressor(GivenPenalty, Poisson):
    __doc__ = f"""Poisson regression with a log link. A row's loss is ``exp(eta) - y * eta``.

    Parameters
    ----------{GIVEN_DOC}"""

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

        A weight of 2 equals a repeated row. ``exposure`` multiplies each row's expected count,
        and ``offset`` is added to its logarithm.
        ``cluster`` has a label for each row, or two columns of them, for standard errors.
        """
        return self._fit(X, y, sample_weight, offset, exposure, cluster=cluster)


class PoissonRegressorCV(ChosenPenalty, Poisson):
    __doc__ = f"""Poisson regression with a penalty chosen by cross-validation on the deviance.

    Parameters
    ----------{CHOSEN_DOC}"""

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
        """As ``PoissonRegressor.fit``. Rows with the same value in ``groups`` share a fold."""
        return self._fit(X, y, sample_weight, offset, exposure, groups=groups)


def total_exposure(columns: Columns) -> Floats:
    """The sum of the weights, and the weighted sum of the exposures."""
    assert columns.offsets is not None
    weights = np.ones(len(columns.y)) if columns.weights is None else columns.weights
    used = weights > 0
    # The fit itself refuses offsets and weights that give no sum.
    with np.errstate(all="ignore"):
        return np.array([weights.sum(), weights[used] @ np.exp(columns.offsets[used])])


def expected_count(eta: Floats) -> Floats:
    return np.exp(eta[:, 0])
