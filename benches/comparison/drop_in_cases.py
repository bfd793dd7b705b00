"""Each class of `gradfit.linear_model` against scikit-learn's, both at their defaults."""

import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy.special import expit
from sklearn import linear_model as theirs
from sklearn.base import is_classifier

from gradfit import linear_model as ours

from .bench import Array, Bench, Finish, Outcome
from .race import median_seconds

SHAPES = [(150, 4), (20_000, 50), (500_000, 128)]
# Slopes that are smaller than this are both rounding, and neither is the closer.
ROUNDING = 1e-12
POWERS = {"PoissonRegressor": 1, "GammaRegressor": 2}


def defaults(bench: Bench) -> Iterator[Outcome]:
    for rows, columns in SHAPES:
        yield from of_shape(bench.rows(rows), columns, bench.repeats)


def of_shape(rows: int, columns: int, repeats: int) -> Iterator[Outcome]:
    rng = np.random.default_rng(0)
    X = rng.normal(size=(rows, columns))
    X += 0.5 * rng.normal(size=(rows, 1))
    eta = X @ rng.normal(size=columns) / np.sqrt(columns)
    for name in ours.__all__:
        y = target(name, eta, rng)
        own, peer = (
            finish(label, getattr(module, name)(), X, y, repeats * (20 if rows < 1000 else 1))
            for label, module in (("gradfit", ours), ("scikit-learn", theirs))
        )
        yield Outcome(
            f"{name}() {rows:,} x {columns}",
            f"{own}; {peer}",
            peer.seconds / own.seconds,
            target=1,
            accurate=own.error <= max(peer.error, ROUNDING),
        )


def target(name: str, eta: Array, rng: np.random.Generator) -> Any:
    if is_classifier(getattr(ours, name)()):
        return (eta + rng.logistic(size=len(eta)) > 0).astype(int)
    if name in POWERS:
        return rng.poisson(np.exp(eta / 2)) if POWERS[name] == 1 else rng.gamma(2, np.exp(eta / 2))
    return 5 * eta + rng.normal(size=len(eta))


def finish(label: str, model: Any, X: Array, y: Array, repeats: int) -> Finish:
    with warnings.catch_warnings(action="ignore"):
        seconds = median_seconds(lambda: model.fit(X, y), repeats)
    return Finish(label, seconds, steepest_slope(model, X, y), accurate=True)


def steepest_slope(model: Any, X: Array, y: Array) -> float:
    """That of the model's own objective, with the mean loss. It is 0 only at the optimum."""
    name, w = type(model).__name__, np.ravel(model.coef_)
    eta = X @ w + np.ravel(model.intercept_)

    def setting(key: str, default: float) -> float:
        return float(np.ravel(getattr(model, f"{key}_", getattr(model, key, default)))[0])

    l1, l2, residuals = 0.0, setting("alpha", 0), eta - y
    if name.startswith("Logistic"):
        l2, residuals = 1 / (setting("C", 1) * len(y)), expit(eta) - y
    elif name.startswith("Ridge"):
        l2, residuals = l2 / len(y), eta - (2 * y - 1 if is_classifier(model) else y)
    elif name.startswith(("Lasso", "ElasticNet")):
        l1, l2 = l2 * setting("l1_ratio", 1), l2 * (1 - setting("l1_ratio", 1))
    elif name in POWERS:
        residuals = (np.exp(eta) - y) * np.exp((1 - POWERS[name]) * eta)
    slopes = residuals @ X / len(y) + l2 * w
    slopes = np.where(w == 0, np.maximum(np.abs(slopes) - l1, 0), slopes + l1 * np.sign(w))
    return float(max(np.abs(slopes).max(), abs(residuals.mean())))
