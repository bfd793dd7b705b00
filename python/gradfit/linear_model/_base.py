"""What all the classes share: checking a call of ``fit``, and predicting from ``coef_``."""

from dataclasses import dataclass
from typing import Any, ClassVar, TypeVar, dataclass_transform

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import issparse
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils import Tags
from sklearn.utils.extmath import safe_sparse_dot
from sklearn.utils.validation import check_is_fitted

from .._labels import Floats
from . import _input
from ._rules import RULES, Rule, check_parameters

T = TypeVar("T")


@dataclass_transform(eq_default=False)
def estimator(cls: type[T]) -> type[T]:
    """Makes the fields the parameters. Printing and comparing stay scikit-learn's."""
    return dataclass(repr=False, eq=False)(cls)


class LinearModel(BaseEstimator):
    fit_intercept: bool
    coef_: Any
    intercept_: Any

    _rules: ClassVar[dict[str, Rule]] = RULES

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "coef_")

    def _training_rows(self, X: Any) -> Any:
        check_parameters(self, self._rules)
        return _input.features(self, X, reset=True)

    def _linear_predictor(self, X: Any) -> NDArray[Any]:
        if not hasattr(self, "coef_"):
            check_is_fitted(self)
        X = _input.features(self, X, reset=False)
        _input.require_finite(X, "X")
        if issparse(self.coef_):
            products = safe_sparse_dot(X, self.coef_.T, dense_output=True)
        else:
            products = X @ np.transpose(self.coef_)
        scores: NDArray[Any] = products + self.intercept_
        return scores

    def _adopt(self, parameters: Floats, dtype: Any, y: NDArray[Any]) -> None:
        """Sets a regression's coefficients, in the shapes that follow from that of ``y``."""
        coefficients = parameters[:, 1:].astype(dtype, order="C")
        intercepts = parameters[:, 0].astype(dtype)
        self.coef_ = coefficients[0] if len(coefficients) == 1 else coefficients
        self.intercept_ = intercepts[0] if y.ndim == 1 else intercepts
        if not self.fit_intercept:
            self.intercept_ = 0.0

    def _start(self, outputs: int, columns: int) -> Floats | None:
        """The last fit's parameters, if this one is to start from them and can."""
        if not (getattr(self, "warm_start", False) and hasattr(self, "coef_")):
            return None
        last = np.atleast_2d(self.coef_.toarray() if issparse(self.coef_) else self.coef_)
        if last.shape != (outputs, columns):
            return None
        intercepts = np.broadcast_to(getattr(self, "intercept_", 0.0), outputs)
        return np.column_stack([intercepts, last]).astype(np.float64)


class Regressor(RegressorMixin, LinearModel):
    def predict(self, X: Any) -> NDArray[Any]:
        """The predicted targets of the rows."""
        return self._linear_predictor(X)


class Classifier(ClassifierMixin, LinearModel):
    classes_: NDArray[Any]

    def decision_function(self, X: Any) -> NDArray[Any]:
        """Each row's score for each class. Of two classes, only the second has one."""
        scores = self._linear_predictor(X)
        return scores[:, 0] if scores.shape[1:] == (1,) else scores

    def predict(self, X: Any) -> NDArray[Any]:
        """The class of each row."""
        codes = best_classes(self.decision_function(X))
        labels: NDArray[Any] = self.classes_[codes]
        return labels


def best_classes(scores: NDArray[Any]) -> Any:
    return (scores > 0).astype(np.intp) if scores.ndim == 1 else scores.argmax(axis=1)
