"""Exact regression fits on any GPU, as scikit-learn estimators and by R's formulas.

>>> from gradfit import LogisticRegression
>>> model = LogisticRegression().fit([[0.5], [1], [2], [2.5], [3.5], [4]], [0, 0, 1, 0, 1, 1])
>>> model.predict([[6.0]])
array([1])
"""

from ._dataset import Dataset
from ._devices import devices
from ._families import (
    GammaRegressor,
    GammaRegressorCV,
    NegativeBinomialRegressor,
    NegativeBinomialRegressorCV,
    PoissonRegressor,
    PoissonRegressorCV,
    TweedieRegressor,
    TweedieRegressorCV,
)
from ._glm import glm
from ._glm_fit import GlmFit
from ._linear import LinearRegression, LinearRegressionCV
from ._load import load
from ._logistic import LogisticRegression, LogisticRegressionCV
from ._model_table import ModelTable, table
from ._native import VERSION, DeviceError, DivergenceError, Figure
from ._warnings import FitWarning, SeparationWarning

__version__ = VERSION

__all__ = [
    "Dataset",
    "DeviceError",
    "DivergenceError",
    "Figure",
    "FitWarning",
    "GammaRegressor",
    "GammaRegressorCV",
    "GlmFit",
    "LinearRegression",
    "LinearRegressionCV",
    "LogisticRegression",
    "LogisticRegressionCV",
    "ModelTable",
    "NegativeBinomialRegressor",
    "NegativeBinomialRegressorCV",
    "PoissonRegressor",
    "PoissonRegressorCV",
    "SeparationWarning",
    "TweedieRegressor",
    "TweedieRegressorCV",
    "devices",
    "glm",
    "load",
    "table",
]

# Pickles then name `gradfit.LinearRegression`, which stays valid when files here move.
for _name in __all__:
    globals()[_name].__module__ = __name__
