"""Bootstraps, against gradfit's own fits, and robust errors, against glum and statsmodels."""

import warnings
from collections.abc import Callable, Iterator
from functools import partial
from importlib import import_module
from typing import Any

import numpy as np

import gradfit

from .bench import Array, Bench, Data, Outcome, show_seconds
from .gpu_cases import require_gpu
from .race import median_seconds

BOOTSTRAP_ROWS, REPLICATES = 200_000, 200
ROBUST_ROWS, ROBUST_COLUMNS, TWEEDIE_POWER = 500_000, 64, 1.5


def timed(bench: Bench, fit: Callable[[], Array]) -> tuple[float, Array]:
    """The seconds of a fit, and the standard errors that it returns."""
    results: list[Array] = []
    with warnings.catch_warnings(action="ignore"):
        return median_seconds(lambda: results.append(fit()), bench.repeats), results[-1]


def logistic(data: Data, **settings: Any) -> Array:
    model = gradfit.LogisticRegression(**settings).fit(data.X, data.y)
    return np.ravel(getattr(model, "std_errors_", []))


def bootstrap(bench: Bench) -> Iterator[Outcome]:
    data = bench.data(BOOTSTRAP_ROWS)
    one, _ = timed(bench, partial(logistic, data, backend="cpu"))
    many, errors = timed(bench, partial(logistic, data, backend="cpu", bootstrap=REPLICATES))
    is_sound = abs(np.mean(errors / logistic(data, covariance="hc0")) - 1) < 0.03
    measured = f"{REPLICATES} replicates {show_seconds(many)}; one fit {show_seconds(one)}"
    work = f"Bootstrap of a logistic fit, {data.shape}"
    yield Outcome(work, measured, many / one, 40, at_most=True, accurate=bool(is_sound))


def gpu_bootstrap(bench: Bench) -> Iterator[Outcome]:
    require_gpu(bench)
    fit = partial(logistic, bench.data(BOOTSTRAP_ROWS), bootstrap=REPLICATES)
    (gpu, errors), (cpu, wanted) = (timed(bench, partial(fit, backend=on)) for on in ("gpu", "cpu"))
    measured = f"GPU {show_seconds(gpu)}; CPU {show_seconds(cpu)}"
    work = f"{REPLICATES} replicates of a logistic fit, from host memory"
    yield Outcome(work, measured, cpu / gpu, 20, accurate=np.allclose(errors, wanted, 1e-3, 0))


def robust(bench: Bench) -> Iterator[Outcome]:
    """Each side gets float64 columns in the form that it prefers, and returns HC1 errors."""
    glum, sm = import_module("glum"), import_module("statsmodels.api")
    rng, rows = np.random.default_rng(0), bench.rows(ROBUST_ROWS)
    X = np.asfortranarray(rng.normal(size=(rows, ROBUST_COLUMNS)) + rng.normal(size=(rows, 1)))
    mean, with_ones = np.exp(X @ rng.normal(0, 0.05, ROBUST_COLUMNS)), sm.add_constant(X)
    log = sm.families.links.Log()
    contests = [
        ("gamma", None, rng.gamma(2, mean / 2), sm.families.Gamma(log)),
        (
            "tweedie",
            TWEEDIE_POWER,
            rng.gamma(rng.poisson(np.sqrt(mean)), np.sqrt(mean)),
            sm.families.Tweedie(log, TWEEDIE_POWER),
        ),
    ]

    def own(table: dict[str, Array], **settings: Any) -> Array:
        fit = gradfit.glm("y ~ .", table, covariance="hc1", backend="cpu", **settings)
        return np.array([*fit.std_errors.values()])

    def by_glum(y: Array, power: float) -> Array:
        family = glum.TweedieDistribution(power)
        model = glum.GeneralizedLinearRegressor(family=family, link="log", alpha=0).fit(X, y)
        return np.array(model.std_errors(X, y, robust=True, expected_information=True))

    def by_statsmodels(y: Array, family: Any) -> Array:
        return np.array(sm.GLM(y, with_ones, family).fit(tol=1e-6, cov_type="HC1").bse)

    for name, power, y, family in contests:
        table = {"y": y, **{f"x{j}": X[:, j] for j in range(ROBUST_COLUMNS)}}
        settings = {"family": name} | ({"power": power} if power else {})
        seconds, errors = timed(bench, partial(own, table, **settings))
        of_glum, wanted = timed(bench, partial(by_glum, y, power or 2))
        of_statsmodels, _ = timed(bench, partial(by_statsmodels, y, family))
        times = {"gradfit": seconds, "glum": of_glum, "statsmodels": of_statsmodels}
        yield Outcome(
            f"{name.title()} with robust errors, {rows:,} x {ROBUST_COLUMNS}",
            "; ".join(f"{who} {show_seconds(taken)}" for who, taken in times.items()),
            min(of_glum, of_statsmodels) / seconds,
            5,
            accurate=np.allclose(errors, wanted, 1e-3, 0),
            peer="glum" if of_glum < of_statsmodels else "statsmodels",
        )
