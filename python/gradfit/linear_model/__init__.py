"""The classes of ``sklearn.linear_model``, with its parameters and defaults, fitted by gradfit.

>>> from gradfit.linear_model import Ridge
>>> Ridge(alpha=2.0).fit([[0], [1], [2]], [0, 2, 4]).coef_.round(6)
array([1.])

Each class also takes ``backend`` ("auto", "cpu" or "gpu") and ``device`` (an index in
``gradfit.devices()``, or a part of a name). A ``solver`` is checked as scikit-learn checks it, and
gradfit's own then finds the optimum.
"""

from . import _onnx
from ._elastic_net import ElasticNet, Lasso
from ._elastic_net_cv import ElasticNetCV, LassoCV
from ._glm import GammaRegressor, PoissonRegressor, TweedieRegressor
from ._least_squares import LinearRegression
from ._logistic import LogisticRegression
from ._logistic_cv import LogisticRegressionCV
from ._ridge import Ridge, RidgeClassifier
from ._ridge_cv import RidgeClassifierCV, RidgeCV

__all__ = [
    "ElasticNet",
    "ElasticNetCV",
    "GammaRegressor",
    "Lasso",
    "LassoCV",
    "LinearRegression",
    "LogisticRegression",
    "LogisticRegressionCV",
    "PoissonRegressor",
    "Ridge",
    "RidgeCV",
    "RidgeClassifier",
    "RidgeClassifierCV",
    "TweedieRegressor",
]

# Pickles then name `gradfit.linear_model.Ridge`, which stays valid when files here move.
for _name in __all__:
    globals()[_name].__module__ = __name__

_onnx.register_once_imported([globals()[name] for name in __all__])
