"""gradfit and its peers on the CPU, each with the same objective."""

import json
from collections.abc import Callable
from functools import partial
from importlib.util import find_spec
from typing import Any

import numpy as np
from sklearn import linear_model

import gradfit

from .bench import Array, Bench, Data
from .optimum import Optimum, Problem
from .race import Entrant, Race

# gradfit runs at its default tolerance.
OWN_TOLERANCE = (1e-6,)
# Where Newton's method fails, scikit-learn spends the rest of these on L-BFGS.
MAX_ITER = {"newton-cholesky": 30, "lbfgs": 500}
ESTIMATORS: dict[str, Any] = {
    "linear": gradfit.LinearRegression,
    "logistic": gradfit.LogisticRegression,
    "poisson": gradfit.PoissonRegressor,
}


def parameters(model: Any) -> Array:
    return np.concatenate([np.ravel(model.intercept_), np.ravel(model.coef_)])


def optimum(problem: Problem) -> Optimum:
    return Optimum(problem, library(problem, backend="cpu").fit(1e-8))


def race(bench: Bench, title: str, problem: Problem) -> Race:
    return Race(f"{title} {problem.data.shape}", optimum(problem).error, bench.repeats)


def library(problem: Problem, name: str = "gradfit", X: Any = None, **options: Any) -> Entrant:
    """The Python package, on the problem's array unless `X` gives a resident data set."""

    def fit(tol: float) -> Array:
        model = ESTIMATORS[problem.family](l1=problem.l1, l2=problem.l2, tol=tol, **options)
        return parameters(model.fit(problem.data.X if X is None else X, problem.data.y))

    return Entrant(name, fit, OWN_TOLERANCE)


def process(bench: Bench, problem: Problem) -> Entrant:
    """The binary: starting, reading the `.npy` file, fitting, scoring and reporting."""

    def fit(tol: float) -> Array:
        options = ["--family", problem.family, "--tol", tol, "--backend", "cpu", "--json"]
        report = json.loads(bench.run("fit", problem.data.path, *options))
        return np.array([report["intercept"], *report["coefficients"].values()])

    return Entrant("gradfit, whole process", fit, OWN_TOLERANCE)


def in_both_precisions(
    name: str, data: Data, model: Callable[[float], Any], order: Any = "C"
) -> list[Entrant]:
    """Float32 is faster, but may not reach the accuracy. Converting is off the clock."""

    def entrant(dtype: Any) -> Entrant:
        X, y = np.asarray(data.X, dtype, order), data.y.astype(dtype)
        return Entrant(f"{name}, {X.dtype}", lambda tol: parameters(model(tol).fit(X, y)))

    return [entrant(np.float64), entrant(np.float32)]


def logistic_regression(solver: str, tol: float) -> Any:
    return linear_model.LogisticRegression(
        C=np.inf, solver=solver, tol=tol, max_iter=MAX_ITER[solver]
    )


def scikit_learn(data: Data, solver: str) -> list[Entrant]:
    return in_both_precisions(f"scikit-learn {solver}", data, partial(logistic_regression, solver))


def scikit_learn_z_scored(data: Data, solver: str, dtype: Any) -> Entrant:
    """On columns that it z-scores first, as it needs where their scales are unequal."""
    X, y = np.asarray(data.X, dtype), data.y.astype(dtype)

    def fit(tol: float) -> Array:
        center = X.mean(axis=0)
        z = X - center
        scale = np.sqrt(np.einsum("ij,ij->j", z, z) / len(z))
        z /= scale
        model = logistic_regression(solver, tol).fit(z, y)
        slopes = model.coef_[0].astype(np.float64) / scale
        return np.concatenate([model.intercept_ - slopes @ center, slopes])

    return Entrant(f"scikit-learn {solver}, z-scored {X.dtype}", fit)


def ridge(data: Data) -> Entrant:
    """In float32, and free to overwrite a copy of the rows that is made off the clock."""
    X = data.X.copy()
    model = linear_model.Ridge(alpha=0, solver="cholesky", copy_X=False)
    return Entrant(
        "scikit-learn Ridge, float32",
        lambda _: parameters(model.fit(X, data.y)),
        tolerances=(0,),
        prepare=lambda: np.copyto(X, data.X),
    )


def glum(problem: Problem, needed: bool = False) -> list[Entrant]:
    if not needed and find_spec("glum") is None:
        return []
    from glum import GeneralizedLinearRegressor

    family = {"linear": "normal", "logistic": "binomial", "poisson": "poisson"}[problem.family]

    def model(tol: float) -> Any:
        return GeneralizedLinearRegressor(
            max_iter=30, family=family, alpha=problem.l1, l1_ratio=1, gradient_tol=tol
        )

    return in_both_precisions("glum", problem.data, model, order="F")
