"""The terms that are added to each row's linear predictor."""

from typing import Any

import numpy as np

from . import _native
from ._lazy import as_array
from ._target import masked_as_nan
from ._times import in_unit
from ._warnings import warn

ROUTING = (
    "a search passes them to score only after sklearn.set_config(enable_metadata_routing=True)"
)


def total_offset(offset: Any, exposure: Any, units: dict[str, str]) -> Any:
    offset = in_unit("offset", masked_as_nan(offset), units.get("offset"))
    if exposure is None:
        return offset
    exposure = in_unit("exposure", masked_as_nan(exposure), units.get("exposure"))
    # An exposure that is not positive is refused later, and only in a row that has weight.
    with np.errstate(divide="ignore", invalid="ignore"):
        logarithm = np.log(as_array(exposure).astype(np.float64))
    return logarithm if offset is None else logarithm + as_array(offset)


def saved_terms(offset: Any, exposure: Any) -> dict[str, Any]:
    """The keys of the model file that say which of the two a fit had."""
    given = [log for log, values in ((True, exposure), (False, offset)) if values is not None]
    terms = [{"column": None, "log": log} for log in given]
    return dict(zip(("offset", "second_offset"), terms, strict=False))


def check_terms(model: _native.Model, offset: Any, exposure: Any) -> None:
    """Refuses new rows that lack the model's terms, and warns of one taken for the other."""
    given = (offset is not None, exposure is not None)
    if model.uses_offset and not any(given):
        raise ValueError(
            "this model was fitted with an offset or an exposure, so predictions need one too; "
            + ROUTING
        )
    # Earlier releases saved an exposure as an offset, so that slip cannot be told.
    if model.terms[1] and given != model.terms:
        fitted = "an offset and an exposure" if all(model.terms) else "an exposure alone"
        message = f"this model was fitted with {fitted}; an offset is the logarithm of an exposure"
        warn(message)
