"""From a model file to an estimator."""

import json
import os

import numpy as np

from . import _native
from ._amounts import GivenAmounts
from ._families import GammaRegressor, NegativeBinomialRegressor, PoissonRegressor, TweedieRegressor
from ._frames import default_names
from ._glm_fit import GlmFit
from ._linear import LinearRegression
from ._logistic import LogisticRegression
from ._target import labels_from_text

Loaded = LinearRegression | LogisticRegression | GivenAmounts
ESTIMATORS: dict[str, type[Loaded]] = {
    "linear": LinearRegression,
    "logistic": LogisticRegression,
    "multinomial": LogisticRegression,
    "poisson": PoissonRegressor,
    "gamma": GammaRegressor,
    "tweedie": TweedieRegressor,
    "negative-binomial": NegativeBinomialRegressor,
}
USUAL_LINKS = {"linear": "identity", "logistic": "logit", "multinomial": "logit"}


def load(path: str | os.PathLike[str]) -> Loaded | GlmFit:
    """Reads a file of ``save`` or of ``gradfit fit -o``, as an estimator that is ready to predict.

    The file holds the model alone, so the estimator has no report, and default parameters but for
    its link, power and theta.
    A model that was fitted with a formula comes back as a ``GlmFit``.
    """
    model = _native.Model.load(path)
    if model.formula is not None or model.effects:
        return GlmFit(model)
    if model.family not in ESTIMATORS:
        raise ValueError(f"no estimator holds a {model.family} model")
    estimator = ESTIMATORS[model.family]()
    if model.link != USUAL_LINKS.get(model.family, "log"):
        estimator.link = model.link
    for name, value in (("power", model.power), ("theta", model.theta)):
        if value is not None:
            setattr(estimator, name, value)
    if model.classes is not None:
        # scikit-learn's metrics assume this order.
        estimator.classes_ = np.sort(labels_from_text(model.classes))
    names = model.feature_names
    estimator.n_features_in_ = len(names)
    if json.loads(model.encoding).get("named_by_numbers") and all(map(str.isdecimal, names)):
        estimator._labels = [int(name) for name in names]
    if names != default_names(len(names)):
        estimator.feature_names_in_ = np.array(names, object)
    estimator._adopt(model, summary=None)
    return estimator
