"""What each parameter may be. A name has one rule in all the classes, unless one overrides it."""

import math
from collections.abc import Callable, Iterable
from numbers import Integral, Real
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import issparse
from sklearn.metrics import get_scorer_names
from sklearn.utils import check_scalar
from sklearn.utils._param_validation import InvalidParameterError

from .._labels import Floats


class Rule(NamedTuple):
    wanted: str
    holds: Callable[[Any], bool]

    def __or__(self, other: "Rule") -> "Rule":
        return Rule(f"{self.wanted} or {other.wanted}", lambda x: self.holds(x) or other.holds(x))


def number(ends: str, low: float, high: float = math.inf, kind: type = Real) -> Rule:
    """``ends`` are the brackets of the range, such as ``[)``."""

    def holds(x: Any) -> bool:
        if not isinstance(x, kind):
            return False
        value: Any = x
        return bool(low < value < high or (ends[0], x) == ("[", low) or (ends[1], x) == ("]", high))

    name = "an int" if kind is Integral else "a float"
    return Rule(f"{name} in the range {ends[0]}{low}, {high}{ends[1]}", holds)


def count(least: int) -> Rule:
    return number("[)", least, kind=Integral)


def among(*words: str) -> Rule:
    wanted = f"a str among {{{', '.join(map(repr, words))}}}"
    return Rule(wanted, lambda x: isinstance(x, str) and x in words)


def instance(wanted: str, *types: type) -> Rule:
    return Rule(wanted, lambda x: isinstance(x, types))


def is_listed(x: Any) -> bool:
    has_items = hasattr(x, "__len__") or hasattr(x, "__array__")
    return has_items and not np.isscalar(x) and not issparse(x)


NONE = Rule("None", lambda x: x is None)
FLAG = instance("a bool", bool, np.bool_)
LIST = Rule("an array-like", is_listed)
NOT_NEGATIVE, POSITIVE, SHARE = number("[)", 0.0), number("()", 0.0), number("[]", 0.0, 1.0)
SCORER = Rule(
    "a name in sklearn.metrics.get_scorer_names() or a callable",
    lambda x: callable(x) or (isinstance(x, str) and x in get_scorer_names()),
)
SPLITS = Rule(
    "a splitter or an iterable of splits",
    lambda x: not isinstance(x, str) and (hasattr(x, "split") or isinstance(x, Iterable)),
)

RULES = {
    "alpha": NOT_NEGATIVE,
    "alpha_per_target": FLAG,
    "alphas": count(1) | LIST,
    "backend": among("auto", "cpu", "gpu"),
    "C": number("(]", 0.0),
    "class_weight": instance("a dict", dict) | among("balanced") | NONE,
    "copy_X": FLAG,
    "Cs": count(1) | LIST,
    "cv": NONE | count(2) | SPLITS,
    "device": NONE | count(0) | instance("a part of an adapter's name", str),
    "dual": FLAG,
    "eps": POSITIVE,
    "fit_intercept": FLAG,
    "gcv_mode": NONE | among("auto", "svd", "eigen"),
    "intercept_scaling": POSITIVE,
    "l1_ratio": SHARE,
    "l1_ratios": LIST | NONE | among("warn"),
    "link": among("auto", "identity", "log"),
    "max_iter": count(1),
    "n_jobs": NONE | instance("an int", Integral),
    "positive": FLAG,
    "power": number("()", -math.inf),
    "precompute": FLAG | LIST,
    "random_state": NONE
    | number("[]", 0, 2**32 - 1, Integral)
    | instance("a RandomState", np.random.RandomState),
    "refit": FLAG,
    "scoring": NONE | SCORER,
    "selection": among("cyclic", "random"),
    "store_cv_results": FLAG,
    "tol": NOT_NEGATIVE,
    "use_legacy_attributes": FLAG | among("warn"),
    "verbose": count(0) | FLAG,
    "warm_start": FLAG,
}


def check_parameters(estimator: Any, rules: dict[str, Rule]) -> None:
    for name, field in estimator.__dataclass_fields__.items():
        value = getattr(estimator, name)
        if value is not field.default and name in rules and not rules[name].holds(value):
            raise InvalidParameterError(
                f"The {name!r} parameter of {type(estimator).__name__} must be "
                f"{rules[name].wanted}. Got {value!r} instead."
            )


def listed_numbers(name: str, values: Any, *, zero: bool, most: float | None = None) -> Floats:
    """One number or several, none of them negative. ``zero`` says whether 0 is allowed."""
    items = list(values) if np.ndim(values) else [values]
    if not items:
        raise ValueError(f"{name} is empty")
    for index, value in enumerate(items):
        if not (isinstance(value, float) and most is None and value > 0):
            ends = "both" if zero else "neither"
            label = f"{name}[{index}]"
            check_scalar(value, label, Real, min_val=0.0, max_val=most, include_boundaries=ends)
            if math.isnan(value):
                raise ValueError(f"{label} is NaN")
    return np.array(items, np.float64)
