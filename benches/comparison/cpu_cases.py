"""Fits on the CPU, against scikit-learn and glum."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from sklearn.linear_model import LogisticRegressionCV
from sklearn.model_selection import StratifiedKFold

import gradfit

from . import entrants
from .bench import Array, Bench, Outcome
from .optimum import Optimum, Problem
from .race import Entrant, Race

ROWS = 500_000
CV_ROWS, FOLDS = 200_000, 5
PENALTIES = np.geomspace(1e-1, 1e-6, 20)
L1 = 0.002


def fused_pass(bench: Bench) -> Iterator[Outcome]:
    for best in bench.kernels("cpu/fused/128"):
        speed, ceiling = best["bytes_per_second"] / 1e9, best["ceiling"] / 1e9
        measured = f"{speed:.1f} GB/s; plain read {ceiling:.1f} GB/s"
        yield Outcome("Fused float64 pass, 128 columns", measured, speed / ceiling, 0.4)


def logistic(bench: Bench) -> Iterator[Outcome]:
    problem = Problem(bench.data(ROWS), "logistic")
    newton = entrants.scikit_learn(problem.data, "newton-cholesky")
    peers = [*newton, *entrants.glum(problem), *entrants.scikit_learn(problem.data, "lbfgs")]
    yield from against_fastest(bench, "Logistic", problem, peers, target=4)


def messy(bench: Bench) -> Iterator[Outcome]:
    problem = Problem(bench.data(ROWS, messy=True), "logistic")
    peers = [
        entrants.scikit_learn_z_scored(problem.data, "newton-cholesky", np.float64),
        entrants.scikit_learn_z_scored(problem.data, "newton-cholesky", np.float32),
        entrants.scikit_learn_z_scored(problem.data, "lbfgs", np.float64),
        *entrants.scikit_learn(problem.data, "newton-cholesky"),
        *entrants.glum(problem),
    ]
    yield from against_fastest(bench, "Messy sorted logistic", problem, peers, target=1.5)


def against_fastest(
    bench: Bench, title: str, problem: Problem, peers: list[Entrant], target: float
) -> Iterator[Outcome]:
    race = entrants.race(bench, title, problem)
    own = [entrants.library(problem, backend="cpu"), entrants.process(bench, problem)]
    finishes = [race.run(entrant) for entrant in own]
    peer = race.fastest(peers)
    for finish in finishes:
        yield race.outcome(finish, peer, target)


def linear(bench: Bench) -> Iterator[Outcome]:
    problem = Problem(bench.data(ROWS, "linear"), "linear")
    race = entrants.race(bench, "Linear", problem)
    peer = race.run(entrants.ridge(problem.data), accuracy=math.inf)
    for own in [entrants.library(problem, backend="cpu"), entrants.process(bench, problem)]:
        yield race.outcome(race.run(own, accuracy=1e-6), peer, 1)


def lasso(bench: Bench) -> Iterator[Outcome]:
    for family in ["linear", "logistic"]:
        problem = Problem(bench.data(ROWS, family), family, l1=L1)
        yield against_glum(bench, f"Lasso, {family},", problem)


def poisson(bench: Bench) -> Iterator[Outcome]:
    yield against_glum(bench, "Poisson", Problem(bench.data(ROWS, "poisson"), "poisson"))


def against_glum(bench: Bench, title: str, problem: Problem) -> Outcome:
    peers = entrants.glum(problem, needed=True)
    race = entrants.race(bench, title, problem)
    own = race.run(entrants.library(problem, backend="cpu"))
    return race.outcome(own, race.fastest(peers), 1)


def cross_validation(bench: Bench, backend: Any = "cpu", target: float = 5) -> Iterator[Outcome]:
    """The same folds and penalties. A model's error is taken at the penalty that it chose."""
    data = bench.data(CV_ROWS)
    splits = list(StratifiedKFold(FOLDS, shuffle=True, random_state=0).split(data.X, data.y))
    optima: dict[float, Optimum] = {}
    scores: dict[str, Array] = {}

    def error(result: Array) -> float:
        l2 = float(result[-1])
        if l2 not in optima:
            optima[l2] = entrants.optimum(Problem(data, "logistic", l2=l2))
        return optima[l2].error(result[:-1])

    def own(tol: float) -> Array:
        model = gradfit.LogisticRegressionCV(
            cv=splits, penalties=PENALTIES, metric="log_loss", tol=tol, backend=backend
        )
        scores["gradfit"] = model.fit(data.X, data.y).scores_.mean(axis=1)
        return np.append(entrants.parameters(model), model.l2_)

    def peer(dtype: Any, jobs: int | None) -> Entrant:
        X = np.asarray(data.X, dtype)
        name = f"LogisticRegressionCV, {X.dtype}, n_jobs={jobs}"

        def fit(tol: float) -> Array:
            model = LogisticRegressionCV(
                Cs=1 / (PENALTIES * len(splits[0][0])),
                l1_ratios=(0,),
                cv=splits,
                scoring="neg_log_loss",
                solver="newton-cholesky",
                tol=tol,
                n_jobs=jobs,
                use_legacy_attributes=False,
            ).fit(X, data.y)
            scores[name] = -model.scores_.mean(axis=0).ravel()
            return np.append(entrants.parameters(model), 1 / (model.C_ * len(X)))

        return Entrant(name, fit, tolerances=(1e-4, 1e-5, 1e-6, 1e-7, 1e-8))

    title = f"Logistic cv {data.shape}, {FOLDS} folds, {len(PENALTIES)} penalties"
    race = Race(title, error, bench.repeats)
    finish = race.run(Entrant("gradfit", own, entrants.OWN_TOLERANCE))
    best = race.fastest([peer(np.float64, -1), peer(np.float32, -1), peer(np.float32, None)])
    gap = np.abs(scores[best.name] - scores["gradfit"]).max()
    print(f"  The mean log losses of the two differ by at most {gap:.0e} along the path.")
    yield race.outcome(finish, best, target)
