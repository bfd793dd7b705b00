"""From a model file to an estimator."""

import os

import numpy as np

from . import _native
from ._dataset import default_names
from ._linear import LinearRegression
from ._logistic import LogisticRegression
from ._poisson import PoissonRegressor
from ._target import labels_from_text

Loaded = LinearRegression | LogisticRegression | PoissonRegressor


def load(path: str | os.PathLike[str]) -> Loaded:
    """Reads a file of ``save`` or of ``gradfit fit -o``, as an estimator that is ready to predict.

    The file holds the model alone, so the estimator has default parameters and no report.
    """
    model = _native.Model.load(path)
    estimator: Loaded
    if model.classes is not None:
        estimator = LogisticRegression()
        estimator.classes_ = labels_from_text(model.classes)
    else:
        estimator = PoissonRegressor() if model.family == "poisson" else LinearRegression()
    names = model.feature_names
    estimator.n_features_in_ = len(names)
    if names != default_names(len(names)):
        estimator.feature_names_in_ = np.array(names, object)
    estimator._adopt(model, summary=None)
    return estimator
