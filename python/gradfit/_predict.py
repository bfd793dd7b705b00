"""Predictions for rows in memory."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _native
from ._dataset import Dataset, as_matrix
from ._labels import Floats
from ._target import floats

Link = Callable[[Floats], NDArray[Any]]
"""From the linear predictor, rows x outputs, to the result."""


@dataclass(frozen=True)
class Predictor:
    parameters: Floats
    """Outputs x (1 + columns), the intercept first."""
    link: Link
    threads: int | None

    def __call__(self, X: Any, offset: Any = None) -> NDArray[Any]:
        X = as_matrix(X)
        data = _native.Dataset(X, [], "cpu", None, None)
        # On a worker they came over the network, and need not be aligned.
        parameters = np.require(self.parameters, requirements="A")
        return self.finish(data.linear_predictor(parameters, self.threads), offset)

    def of_dataset(self, data: Dataset, offset: Any) -> NDArray[Any]:
        if data._view is None or not data._view.is_large():
            return self(data._matrix(), offset)
        eta = data._native.linear_predictor(self.parameters, self.threads)
        return self.finish(eta[data._view.rows], offset)

    def finish(self, eta: Floats, offset: Any) -> NDArray[Any]:
        offsets = floats("offset", offset, len(eta))
        if offsets is not None:
            eta += offsets[:, np.newaxis]
        # A value that is not finite spreads to its row's result, so X needs no pass of its own.
        if not np.isfinite(eta).all():
            raise ValueError(
                f"row {np.isfinite(eta).all(axis=1).argmin() + 1} has NaN, infinity or a value "
                "too large: features and offsets must be finite, and exposures positive. A model "
                'that was fitted to a table with missing="impute" fills its gaps'
            )
        return self.link(eta)


def mean_under(link: str) -> Link:
    return {"identity": scores, "log": exponential}.get(link) or partial(means, link)


def exponential(eta: Floats) -> Floats:
    return np.exp(eta[:, 0])


def means(link: str, eta: Floats) -> Floats:
    return _native.means(link, eta[:, 0])


def scores(eta: Floats) -> Floats:
    return eta[:, 0] if eta.shape[1] == 1 else eta
