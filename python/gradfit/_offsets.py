"""The terms that are added to each row's linear predictor."""

from typing import Any

import numpy as np

from ._lazy import as_array


def total_offset(offset: Any, exposure: Any) -> Any:
    if exposure is None:
        return offset
    # An exposure that is not positive is refused later, and only in a row that has weight.
    with np.errstate(divide="ignore", invalid="ignore"):
        logarithm = np.log(as_array(exposure).astype(np.float64))
    return logarithm if offset is None else logarithm + as_array(offset)
