"""Predictions for rows in memory."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _native
from ._dataset import as_matrix, default_names
from ._settings import Placement
from ._target import Floats, floats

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
        data = _native.Dataset(X, default_names(X.shape[1]), Placement("cpu"))
        eta = data.linear_predictor(self.parameters, self.threads)
        offsets = floats("offset", offset, len(X))
        if offsets is not None:
            eta += offsets[:, np.newaxis]
        # A value that is not finite spreads to its row's result, so X needs no pass of its own.
        if not np.isfinite(eta).all():
            raise ValueError(
                f"row {np.isfinite(eta).all(axis=1).argmin() + 1} has NaN, infinity or a value "
                "too large: features and offsets must be finite, and exposures positive"
            )
        return self.link(eta)


def single_output(eta: Floats) -> Floats:
    return eta[:, 0]
