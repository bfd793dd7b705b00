"""Wide data and many outputs on the CPU, against scikit-learn and celer."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
from scipy.special import log_softmax
from sklearn import linear_model
from sklearn.model_selection import KFold

import gradfit

from .bench import Array, Bench, Outcome
from .race import duel

# Rows, columns, classes, scikit-learn's C, and the ratio wanted.
PROBES = [
    (2000, 1536, 2, 10, 1.5),
    (10_000, 384, 10, 1, 2),
    (3000, 384, 100, 100, 1.5),
    (2000, 384, 1000, 1, 1.5),
]
# A search of penalties may choose another one that nearly ties.
SAME_SCORE = 1e-2


def table(bench: Bench, rows: int, columns: int, *options: object) -> tuple[Array, Array]:
    """The features, and all the columns after them."""
    columns = columns // 10 if bench.rehearse else columns
    cells = np.load(bench.synth("data.npy", rows, *map(str, options), columns=columns))
    return np.ascontiguousarray(cells[:, :columns]), cells[:, columns:].squeeze().astype(float)


def embeddings(bench: Bench, rows: int, columns: int, classes: int) -> tuple[Array, Array]:
    options = ["--embedding", "--family", "multinomial", "--classes", classes]
    X, y = table(bench, rows, columns, *options)
    return X, np.unique(y, return_inverse=True)[1]


def linear(bench: Bench, rows: int, columns: int, *options: object) -> tuple[Array, Array]:
    X, y = table(bench, rows, columns, "--family", "linear", "--informative", 20, *options)
    return X.astype(float), y


def log_loss(X: Array, y: Array, l2: float, model: Any) -> float:
    slopes = model.coef_.astype(float)
    eta = X @ slopes.T + model.intercept_
    eta = np.pad(eta, [(0, 0), (1, 0)]) if len(slopes) == 1 else eta
    return float(l2 / 2 * np.sum(slopes**2) - log_softmax(eta, 1)[np.arange(len(y)), y].mean())


def mistakes(X: Array, y: Array, model: Any) -> float:
    """Plus 1, for a ratio. A search's own `score` would follow its `scoring`."""
    return float(1 + np.mean(model.predict(X) != y))


def squares(X: Array, y: Array, l1: float, l2: float, model: Any) -> float:
    penalty = l1 * np.abs(model.coef_).sum() + l2 / 2 * np.sum(model.coef_**2)
    return float(np.sum((model.predict(X) - y) ** 2) / (2 * len(y)) + penalty)


def fitting(X: Array, y: Array, own: Any, peer: Any) -> tuple[Callable[[], Any], Callable[[], Any]]:
    return partial(own.fit, X, y), partial(peer.fit, X, y)


def probes(bench: Bench) -> Iterator[Outcome]:
    for rows, columns, classes, c, target in PROBES:
        X, y = embeddings(bench, rows, columns, classes)
        peer = linear_model.LogisticRegression(C=c, solver="newton-cg", tol=1e-7, max_iter=1000)
        fits = fitting(X, y, gradfit.LogisticRegression(C=c, backend="cpu"), peer)
        work = f"Probe {rows:,} x {X.shape[1]:,}, {classes:,} classes", "newton-cg"
        yield duel(bench, work, fits, partial(log_loss, X, y, 1 / (c * rows)), target)

    X, y = embeddings(bench, 3000, 384, 10)
    cs, folds = np.geomspace(1e-2, 1e3, 6), KFold(3)
    own = gradfit.LogisticRegressionCV(penalties=1 / (cs * len(y)), cv=folds, backend="cpu")
    peer = linear_model.LogisticRegressionCV(
        Cs=cs, cv=folds, solver="newton-cg", tol=1e-7, scoring="neg_log_loss"
    )
    work = "Probe, 6 penalties x 3 folds", "LogisticRegressionCV"
    yield duel(bench, work, fitting(X, y, own, peer), partial(mistakes, X, y), 3, SAME_SCORE)


def ridges(bench: Bench) -> Iterator[Outcome]:
    for rows, columns, targets in [(1000, 10_000, 1), (20_000, 256, 200)]:
        X, y = linear(bench, rows, columns, "--targets", targets)
        own = gradfit.LinearRegression(l2=1 / rows, backend="cpu")
        several = f", {targets} targets" * (targets > 1)
        work = f"Ridge {rows:,} x {X.shape[1]:,}{several}", "Ridge"
        fits = fitting(X, y, own, linear_model.Ridge(alpha=1))
        yield duel(bench, work, fits, partial(squares, X, y, 0, 1 / rows), 1)

    X, y = linear(bench, 300, 6000)
    penalties = np.geomspace(1e3, 1e-2, 20)
    search = gradfit.LinearRegressionCV(penalties=penalties, backend="cpu")
    fits = fitting(X, y, search, linear_model.RidgeCV(alphas=penalties * len(y)))
    # The two leave out different rows, so their choices cannot be compared.
    yield duel(bench, ("Wide ridge, five folds", "RidgeCV's leave-one-out"), fits, lambda _: 1, 0.5)


def lassos(bench: Bench) -> Iterator[Outcome]:
    import celer

    def strongest(X: Array, y: Array) -> float:
        return float(np.abs((y - y.mean()) @ X).max() / len(y))

    X, y = linear(bench, 500, 20_000)
    l1 = strongest(X, y) / 100
    own = partial(gradfit.LinearRegression(l1=l1, backend="cpu").fit, X, y)
    peer = partial(celer.Lasso(alpha=l1, tol=1e-8).fit, np.asfortranarray(X), y)
    work = f"Lasso 500 x {X.shape[1]:,}", "celer"
    yield duel(bench, work, (own, peer), partial(squares, X, y, l1, 0), 1.5)

    def best_rmse(model: Any) -> float:
        scores = np.sqrt(model.mse_path_) if hasattr(model, "mse_path_") else model.scores_
        return float(scores.mean(axis=1).min())

    X, y = linear(bench, 300, 6000)
    path, folds = strongest(X, y) * np.geomspace(1, 1e-2, 20), KFold(5)
    search = gradfit.LinearRegressionCV(penalties=path, l1_ratio=1, cv=folds, backend="cpu")
    lasso_cv = linear_model.LassoCV(alphas=path, cv=folds, tol=1e-6, max_iter=10_000, n_jobs=-1)
    work = "Wide lasso, five folds", "LassoCV"
    yield duel(bench, work, fitting(X, y, search, lasso_cv), best_rmse, 3, SAME_SCORE)


def one_row(bench: Bench) -> Iterator[Outcome]:
    X, y = embeddings(bench, 500, 768, 100)

    def serve(model: Any) -> Array:
        return np.vstack([model.predict_proba(row[None]) for row in X])

    def loss(shares: Array) -> float:
        return float(-np.log(shares[np.arange(len(y)), y]).mean())

    own = partial(serve, gradfit.LogisticRegression(C=1).fit(X, y))
    peer = partial(serve, linear_model.LogisticRegression(tol=1e-8).fit(X, y))
    work = "Predicting 500 rows one by one", "scikit-learn"
    yield duel(bench, work, (own, peer), loss, 1.5, SAME_SCORE)
