"""The keywords that ask how sure the coefficients are, and the attributes that answer."""

from dataclasses import replace

import numpy as np

from . import _settings
from ._labels import Floats
from ._settings import Options

COVARIANCES = ("classical", "robust", "hc0", "hc1", "hc2", "hc3", "cluster")
WEIGHT_KINDS = ("frequency", "precision", "sampling")


def with_uncertainty(
    options: Options, std_errors: object, covariance: object, bootstrap: object, has_clusters: bool
) -> Options:
    """Clusters turn standard errors on, unless ``covariance`` names another kind."""
    _settings.one_of("std_errors", std_errors, False, True, "classical", "robust")
    _settings.one_of("covariance", covariance, None, *COVARIANCES)
    replicates = _settings.optional_count("bootstrap", bootstrap)
    if isinstance(std_errors, str) and covariance not in (None, std_errors):
        raise ValueError(f"std_errors={std_errors!r} and covariance={covariance!r} disagree")
    if covariance is not None:
        kind: str | None = str(covariance)
    elif has_clusters:
        kind = "cluster"
    elif isinstance(std_errors, str):
        kind = std_errors
    else:
        kind = "classical" if std_errors and replicates is None else None
    if kind is None and replicates is None:
        return options
    # Whoever reads standard errors needs the warning on overdispersion too.
    return replace(options, std_errors=kind, bootstrap=replicates, metrics=True)


def matrix_of(root: Floats, std_errors: Floats) -> Floats:
    """The whole covariance, with NaN for each parameter that has no standard error."""
    known = np.where(np.isnan(std_errors).reshape(-1, 1), np.nan, root)
    return known @ known.T
