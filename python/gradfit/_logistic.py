"""Classes, two or more."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, log_expit, log_softmax
from sklearn.base import ClassifierMixin
from sklearn.metrics import accuracy_score
from sklearn.utils.multiclass import type_of_target

from . import _native, _settings
from ._estimator import Estimator
from ._labels import Floats, rising_values
from ._lazy import as_array
from ._penalty import CHOSEN_DOC, FIRTH_DOC, GIVEN_DOC, ChosenPenalty, GivenPenalty
from ._predict import Link, scores
from ._rows import Rows
from ._settings import Options
from ._target import Encoding, class_totals, distinct_labels, label_text

# More is nearly always a numeric target by mistake.
MOST_CLASSES = 1000

CLASS_WEIGHT_DOC = """
    class_weight : dict or "balanced", optional
        Multiplies the weight of each class's rows. "balanced" gives the classes equal totals.
    reference_class : label, optional
        Of over two classes, the one whose coefficients are 0, so that the others are contrasts."""


@dataclass(kw_only=True, repr=False, eq=False)
class Logistic(ClassifierMixin, Estimator):
    class_weight: Mapping[Any, float] | Literal["balanced"] | None = None
    reference_class: Any = None

    def decision_function(self, X: Any, *, offset: Any = None) -> Floats:
        """The log odds of ``classes_[1]``, or for more than two classes a score for each."""
        return self._of_log_odds(X, offset, scores)

    def predict(self, X: Any, *, offset: Any = None) -> NDArray[Any]:
        """The most probable class."""
        self._require_fit()
        return self._of_log_odds(X, offset, partial(likeliest, self.classes_))

    def predict_proba(self, X: Any, *, offset: Any = None) -> Floats:
        """The probability of each class, in the order of ``classes_``."""
        return self._of_log_odds(X, offset, probabilities)

    def predict_log_proba(self, X: Any, *, offset: Any = None) -> Floats:
        """The logarithms of the probabilities, accurate even where those round to 0."""
        return self._of_log_odds(X, offset, log_probabilities)

    def score(self, X: Any, y: Any, sample_weight: Any = None, *, offset: Any = None) -> float:
        """The share of rows whose class is predicted."""
        X, y, sample_weight, offset = self._scored(X, y, sample_weight, offset)
        return float(accuracy_score(y, self.predict(X, offset=offset), sample_weight=sample_weight))

    def _of_log_odds(self, X: Any, offset: Any, finish: Link) -> NDArray[Any]:
        self._require_fit()
        if self._model.family == "logistic" and self._model.link != "logit":
            sign = 1 if self._order_in(self._model)[1] else -1
            finish = partial(through_link, self._model.link, sign, finish)
        return self._predict(X, offset, finish)

    def _encoding(self, rows: Rows, name: str) -> Encoding:
        classes = rising_values(np.concatenate(rows.each_part(distinct_labels)))
        if len(classes) > MOST_CLASSES:
            raise ValueError(
                f"{name} has more than {MOST_CLASSES} distinct values, too many to be classes; "
                "for a continuous target, use LinearRegression"
            )
        if not are_whole_numbers(classes):
            # Repeating the labels avoids a warning that there are few rows for so many classes.
            kind = type_of_target(np.repeat(classes, 2), input_name="y")
            if len(classes) > 0 and kind not in ("binary", "multiclass"):
                raise ValueError(
                    f"Unknown label type: {kind}. Labels must be text or whole numbers"
                )
        self.classes_ = classes
        encoding = Encoding("multinomial" if len(classes) > 2 else "logistic", name, classes)
        return replace(encoding, class_weights=self._class_weights(rows))

    def _class_totals(self, rows: Rows) -> Floats:
        parts = rows.each_part(partial(class_totals, classes=self.classes_))
        return np.asarray(np.sum(parts, axis=0))

    def _class_weights(self, rows: Rows) -> Floats | None:
        if isinstance(self.class_weight, Mapping):
            labels = self.classes_.tolist()
            unknown = [label for label in self.class_weight if label not in labels]
            if unknown and any(label not in self.class_weight for label in labels):
                raise ValueError(f"class_weight names {unknown}, but the classes are {labels}")
            return np.array([self.class_weight.get(label, 1.0) for label in labels], np.float64)
        if _settings.one_of("class_weight, unless a dict,", self.class_weight, None, "balanced"):
            totals = self._class_totals(rows)
            return np.asarray(totals.sum() / (len(totals) * totals))
        return None

    def _split(self, parameters: Floats) -> tuple[Any, Floats]:
        return parameters[:, 0].copy(), parameters[:, 1:].copy()

    def _parameters_of(self, model: _native.Model) -> Floats:
        parameters = super()._parameters_of(model)
        # An unpenalised fit holds the first class at 0, where scikit-learn's classes sum to 0.
        # Standard errors describe the contrasts with the first class, so they keep that form.
        report = self._outline()
        is_penalised = report.get("l1") or report.get("l2")
        has_reference = len(parameters) > 1 and not is_penalised and not parameters[0].any()
        is_chosen = getattr(self, "reference_class", None) is not None
        is_bounded = self.lower_bounds is not None or self.upper_bounds is not None
        if has_reference and not (is_chosen or is_bounded) and not hasattr(self, "std_errors_"):
            parameters -= parameters.mean(axis=0)
        order = self._order_in(model)
        return parameters[order] if len(order) > 2 else parameters * (1 if order[1] else -1)

    def _order_in(self, model: _native.Model) -> list[int]:
        """The place of each of ``classes_`` in the model, whose own order may be any."""
        places = {label: place for place, label in enumerate(model.classes or [])}
        labels = [label_text(label) for label in self.classes_.tolist()]
        if set(places) != set(labels):
            return [*range(len(places))]
        return [places[label] for label in labels]

    def _signed(self, offset: Any) -> Any:
        is_reversed = offset is not None and self._order_in(self._model) == [1, 0]
        return -as_array(offset) if is_reversed else offset

    def _options(self, family: str) -> Options:
        options = super()._options(family)
        if self.reference_class is None:
            return options
        return replace(options, reference_class=label_text(self.reference_class))


@dataclass(kw_only=True, repr=False, eq=False)
class LogisticRegression(GivenPenalty, Logistic):
    __doc__ = f"""Logistic regression, multinomial for over two classes. No penalty by default.

    Parameters
    ----------
    C : float, optional
        scikit-learn's inverse penalty, in place of ``l1`` and ``l2``: their sum is
        ``1 / (C * sum of weights)``. ``C=1`` gives scikit-learn's default model.
    l1_ratio : float, default=0
        The share of ``l1`` in that penalty.{FIRTH_DOC}{CLASS_WEIGHT_DOC}{GIVEN_DOC}"""

    C: float | None = None
    l1_ratio: float = 0.0
    firth: bool = False

    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, *, offset: Any = None, cluster: Any = None
    ) -> Self:
        """Fits an array, a frame, a ``Dataset`` or a Dask collection.

        A weight of 2 equals a repeated row. For two classes, ``offset`` is added to the log odds.
        ``cluster`` has a label for each row, or two columns of them, for standard errors.
        """
        return self._fit(X, y, sample_weight, offset, cluster=cluster)

    def _options(self, family: str) -> Options:
        return replace(super()._options(family), firth=_settings.flag("firth", self.firth))

    def _penalties(self, rows: Rows, encoding: Encoding) -> tuple[float, float]:
        given = super()._penalties(rows, encoding)
        ratio = _settings.number("l1_ratio", self.l1_ratio)
        if self.C is None:
            if ratio != 0:
                raise ValueError("l1_ratio divides the penalty that C sets; give C, or l1 and l2")
            return given
        if any(given):
            raise ValueError("C and l1 or l2 both set the penalty; give only one of the two")
        if not (_settings.number("C", self.C) > 0 and 0 <= ratio <= 1):
            raise ValueError(f"C must be positive and l1_ratio 0 to 1, not {self.C} and {ratio}")
        by_class = 1.0 if encoding.class_weights is None else encoding.class_weights
        weight = float((self._class_totals(rows) * by_class).sum())
        # The fit itself says what is wrong with weights that have no positive sum.
        penalty = 1 / (float(self.C) * weight) if weight > 0 else 0.0
        return penalty * ratio, penalty * (1 - ratio)


@dataclass(kw_only=True, repr=False, eq=False)
class LogisticRegressionCV(ChosenPenalty, Logistic):
    __doc__ = f"""Logistic regression with a penalty chosen by cross-validation on the log loss.

    Parameters
    ----------{CLASS_WEIGHT_DOC}{CHOSEN_DOC}"""

    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, *, offset: Any = None, groups: Any = None
    ) -> Self:
        """As ``LogisticRegression.fit``. Rows with the same value in ``groups`` share a fold."""
        return self._fit(X, y, sample_weight, offset, groups=groups)


def are_whole_numbers(labels: NDArray[Any]) -> bool:
    """The usual case, for which scikit-learn's general check takes as long as a small fit."""
    if labels.dtype.kind == "f":
        return all(abs(label) < 2**53 and label == int(label) for label in labels.tolist())
    return labels.dtype.kind in "biu"


def through_link(link: str, sign: int, finish: Link, eta: Floats) -> NDArray[Any]:
    """With a ``sign`` of -1, the model is of the first class, and ``coef_`` is its negative."""
    return finish(sign * _native.log_odds(link, sign * eta[:, 0])[:, np.newaxis])


def likeliest(classes: NDArray[Any], eta: Floats) -> NDArray[Any]:
    # As on the command line, a tie of two goes to the modelled class.
    return classes.take(eta[:, 0] >= 0 if eta.shape[1] == 1 else eta.argmax(axis=1))


def probabilities(eta: Floats) -> Floats:
    if eta.shape[1] == 1:
        return np.asarray(expit(eta * [-1, 1]))
    # SciPy's softmax spends longer on its arguments than on a row.
    odds = np.exp(eta - eta.max(axis=1, keepdims=True))
    odds /= odds.sum(axis=1, keepdims=True)
    return np.asarray(odds)


def log_probabilities(eta: Floats) -> Floats:
    return np.asarray(log_expit(eta * [-1, 1]) if eta.shape[1] == 1 else log_softmax(eta, axis=1))
