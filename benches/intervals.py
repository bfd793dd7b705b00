"""How often 95% intervals hold the true slope, beside R's formulas on the same draws.

    python benches/intervals.py [--draws 2000]

The peer is statsmodels for the fit, its scores and its leverages, with the sandwich formulas
that R's sandwich and fixest packages use. The bootstrap's peer resamples and refits.
"""

import argparse
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import statsmodels.api as sm
from numpy.typing import NDArray
from scipy import stats

import gradfit

Array = NDArray[Any]
SLOPE, REPLICATES = 0.5, 199
MODELS = {
    "linear": (gradfit.LinearRegression, sm.families.Gaussian()),
    "logistic": (gradfit.LogisticRegression, sm.families.Binomial()),
    "poisson": (gradfit.PoissonRegressor, sm.families.Poisson()),
}


@dataclass(frozen=True)
class Draw:
    family: str
    X: Array
    y: Array
    weights: Array | None = None
    weight_kind: str = "frequency"
    clusters: tuple[Array, ...] = ()


def plain(rng: np.random.Generator) -> Draw:
    X = rng.normal(size=(200, 2))
    return Draw("logistic", X, 1.0 * (SLOPE * X[:, 0] + rng.logistic(size=200) > 0))


def unequal_variances(rng: np.random.Generator) -> Draw:
    X = rng.normal(size=(100, 2))
    return Draw("linear", X, SLOPE * X[:, 0] + (0.5 + abs(X[:, 0])) * rng.normal(size=100))


def overdispersed(rng: np.random.Generator) -> Draw:
    X = rng.normal(size=(400, 2))
    return Draw("poisson", X, rng.poisson(np.exp(1 + SLOPE * X[:, 0]) * rng.gamma(3, 1 / 3, 400)))


def averages(rng: np.random.Generator) -> Draw:
    X, sizes = rng.normal(size=(60, 2)), rng.uniform(0.2, 9, 60)
    return Draw("linear", X, SLOPE * X[:, 0] + rng.normal(0, sizes**-0.5), sizes, "precision")


def survey(rng: np.random.Generator) -> Draw:
    """Cases are sampled more often than others, and more so where the first column is large."""
    X = rng.normal(size=(3000, 2))
    y = 1.0 * (SLOPE * X[:, 0] - 1 + rng.logistic(size=3000) > 0)
    chance = 0.08 + y * np.where(X[:, 0] > 0, 0.3, 0.1)
    taken = rng.uniform(size=3000) < chance
    return Draw("logistic", X[taken], y[taken], 1 / chance[taken], "sampling")


def clustered(rng: np.random.Generator, ways: int = 1) -> Draw:
    clusters = tuple(rng.integers(0, 50, 600) for _ in range(ways))

    def shocks() -> Any:
        return rng.normal(size=600) + sum(rng.normal(size=50)[ids] for ids in clusters)

    X = np.c_[shocks(), rng.normal(size=600)]
    return Draw("linear", X, SLOPE * X[:, 0] + shocks(), clusters=clusters)


def two_way(rng: np.random.Generator) -> Draw:
    return clustered(rng, 2)


Simulate = Callable[[np.random.Generator], Draw]
CASES: list[tuple[str, Simulate]] = [
    ("classical", plain),
    ("classical", averages),
    *((kind, unequal_variances) for kind in ("hc0", "hc1", "hc2", "hc3", "bootstrap")),
    ("hc1", overdispersed),
    ("hc3", overdispersed),
    ("hc1", survey),
    ("cluster", clustered),
    ("cluster", two_way),
    ("bootstrap", clustered),
]


def own_interval(draw: Draw, kind: str, seed: int) -> Array:
    asked = {"bootstrap": REPLICATES} if kind == "bootstrap" else {"covariance": kind}
    settings: dict[str, Any] = {
        "weight_kind": draw.weight_kind,
        "random_state": seed,
        "n_jobs": 1,
        **asked,
    }
    model = MODELS[draw.family][0](backend="cpu", **settings)
    model.fit(draw.X, draw.y, draw.weights, cluster=list(draw.clusters) or None)
    return np.array(next(iter(model.report_["intervals"].values())))


def peer_interval(draw: Draw, kind: str, seed: int) -> Array:
    X, (n, k) = np.c_[np.ones(len(draw.y)), draw.X], (len(draw.y), 3)
    if kind == "bootstrap":
        return resampled_interval(X, draw, np.random.default_rng(seed))
    model = sm.GLM(draw.y, X, MODELS[draw.family][1], var_weights=draw.weights)
    fit = model.fit(tol=1e-12)
    bread, scores = fit.normalized_cov_params, model.score_obs(fit.params, scale=1)
    freedom = n - k
    if kind == "classical":
        covariance = fit.scale * bread
    elif kind == "cluster":
        freedom = min(len(set(ids)) for ids in draw.clusters) - 1
        meat = sum(cluster_meat(scores, ids) for ids in draw.clusters)
        if len(draw.clusters) == 2:
            meat -= cluster_meat(scores, 1000 * draw.clusters[0] + draw.clusters[1])
        covariance = bread @ meat @ bread * (freedom + 1) / freedom * (n - 1) / (n - k)
    else:
        slack = 1 - fit.get_hat_matrix_diag(observed=False)
        divisor = {"hc0": 1, "hc1": (n - k) / n, "hc2": slack, "hc3": slack**2}[kind]
        covariance = bread @ (scores.T / divisor) @ scores @ bread
    point = stats.t.ppf(0.975, freedom) if draw.family == "linear" else stats.norm.ppf(0.975)
    return np.array(fit.params[1] + np.array([-1, 1]) * point * np.sqrt(covariance[1, 1]))


def cluster_meat(scores: Array, ids: Array) -> Any:
    sums = np.array([np.bincount(ids, column) for column in scores.T])
    return sums @ sums.T


def resampled_interval(X: Array, draw: Draw, rng: np.random.Generator) -> Array:
    """Least squares on as many rows or clusters as there are, drawn with replacement."""
    units = (
        np.unique(draw.clusters[0], return_inverse=True)[1] if draw.clusters else np.arange(len(X))
    )
    count = units.max() + 1
    times = rng.multinomial(count, np.full(count, 1 / count), REPLICATES)[:, units]
    weighted = X.T * times[:, None, :]
    slopes = np.linalg.solve(weighted @ X, weighted @ draw.y[:, None])[:, 1, 0]
    return np.array(np.quantile(slopes, [0.025, 0.975], method="weibull"))


def intervals(kind: str, simulate: Simulate, draws: int) -> Array:
    """Draws x (gradfit, the peer) x (low, high)."""
    found = []
    with warnings.catch_warnings(action="ignore"):
        for seed in range(draws):
            draw = simulate(np.random.default_rng([7, seed]))
            found.append([own_interval(draw, kind, seed), peer_interval(draw, kind, seed)])
    return np.array(found)


def coverage(found: Array) -> Array:
    return np.array(((found[..., 0] <= SLOPE) & (found[..., 1] >= SLOPE)).mean(axis=0))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--draws", type=int, default=2000, help="of each case (default 2000)")
    draws = parser.parse_args().draws
    print(f"A share of 95% has a standard error of {np.sqrt(0.95 * 0.05 / draws):.1%}.\n")
    print("| Covariance | Data | gradfit | Peer | Ratio of mean widths |\n" + "| --- " * 5 + "|")
    for kind, simulate in CASES:
        found = intervals(kind, simulate, draws)
        (own, peer), widths = coverage(found), np.diff(found).mean(axis=0).ravel()
        name = simulate.__name__.replace("_", " ")
        ratio = widths[0] / widths[1]
        print(f"| {kind} | {name} | {own:.1%} | {peer:.1%} | {ratio:.4f} |", flush=True)


if __name__ == "__main__":
    main()
