"""Words and factors, against scikit-learn, glum and PyTorch."""

import warnings
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse
from sklearn import linear_model

import gradfit

from . import gpu_cases
from .bench import Array, Bench, Outcome, show_seconds
from .process_cases import peak_bytes
from .race import duel, median_seconds

TEXT_ROWS, WORDS, WORDS_A_ROW = 50_000, 50_000, 80
CLICK_ROWS, CLICK_LEVELS = 400_000, "7,24,50,300,2000,10000,40000"
CLAIM_ROWS, CLAIM_LEVELS = 500_000, "2,3,5,8,12,20,30,50,70,100,1000"
# The vectors of coefficients that conjugate gradients and the report hold, with the names.
VECTORS = 40


def synth(bench: Bench, name: str, rows: int, *options: object) -> Path:
    path = bench.folder / name
    bench.run("synth", "-o", path, "--rows", rows // 50 if bench.rehearse else rows, *options)
    return path


def words(bench: Bench, rows: int) -> Path:
    columns = WORDS // 50 if bench.rehearse else WORDS
    return synth(bench, "text.npz", rows, "--cols", columns, "--nonzeros", WORDS_A_ROW)


def load(path: Path) -> tuple[Any, Array]:
    """As scikit-learn's vectorisers give it: float64, with the 32-bit indices of LIBLINEAR."""
    cells = sparse.csr_matrix(sparse.load_npz(path), dtype=np.float64)
    return cells[:, :-1], cells[:, -1].toarray().ravel()


def logistic(bench: Bench, title: str, path: Path, c: float, l1: bool, target: float) -> Outcome:
    """Against the faster peer. LIBLINEAR penalises the intercept, unless that is scaled far up."""
    X, y = load(path)
    strength = 1 / (c * len(y))

    def objective(model: Any) -> float:
        slopes = model.coef_.ravel()
        eta = X @ slopes + model.intercept_
        penalty = np.abs(slopes).sum() if l1 else slopes @ slopes / 2
        return float(np.mean(np.logaddexp(0, eta) - y * eta) + strength * penalty)

    own = gradfit.LogisticRegression(l1=strength * l1, l2=strength * (not l1), backend="cpu")
    peer = partial(linear_model.LogisticRegression, C=c, l1_ratio=int(l1), max_iter=1000)
    peers = [peer(solver="liblinear", tol=1e-6, intercept_scaling=100)]
    peers += [] if l1 else [peer(solver="newton-cg", tol=1e-8)]
    with warnings.catch_warnings(action="ignore"):
        best = min(peers, key=lambda model: median_seconds(partial(model.fit, X, y), 1))
    work = f"{title} {len(y):,} x {X.shape[1]:,}", best.solver
    return duel(bench, work, (partial(own.fit, X, y), partial(best.fit, X, y)), objective, target)


def text(bench: Bench) -> Iterator[Outcome]:
    path = words(bench, TEXT_ROWS)
    yield logistic(bench, "Text, ridge,", path, 10, False, 2)
    yield logistic(bench, "Text, lasso,", path, 2, True, 5)


def clicks(bench: Bench) -> Iterator[Outcome]:
    levels = "7,24,50,300" if bench.rehearse else CLICK_LEVELS
    path = synth(bench, "clicks.npz", CLICK_ROWS, "--factors", levels)
    yield logistic(bench, "Clicks", path, 1, False, 2)


def claims(bench: Bench) -> Iterator[Outcome]:
    import pandas as pd
    from glum import GeneralizedLinearRegressor

    levels = "2,3,5,8,12,20" if bench.rehearse else CLAIM_LEVELS
    path = synth(bench, "claims.csv", CLAIM_ROWS, "--factors", levels, "--family", "poisson")
    table = pd.read_csv(path, dtype="category").astype({"y": float})
    X, y = table.drop(columns="y"), table["y"].to_numpy()

    def objective(model: Any) -> float:
        mean = np.asarray(model.predict(X))
        return float(np.mean(mean - y * np.log(mean)) + y.mean())

    own = partial(gradfit.glm, "y ~ " + " + ".join(X), table, family="poisson", backend="cpu")
    peer = GeneralizedLinearRegressor(family="poisson", alpha=0, drop_first=True, gradient_tol=1e-8)
    work = f"Claim counts, {len(y):,} rows of {X.shape[1]} factors", "glum"
    yield duel(bench, work, (own, partial(peer.fit, X, y)), objective, 3)


def scaling(bench: Bench) -> Iterator[Outcome]:
    """The same penalty on the mean loss leaves both fits about equally hard."""
    seconds = []
    for rows in TEXT_ROWS * 2, TEXT_ROWS * 20:
        path = words(bench, rows)
        X, y = load(path)
        fit = partial(gradfit.LogisticRegression(l2=1e-5, backend="cpu").fit, X, y)
        with warnings.catch_warnings(action="ignore"):
            seconds.append(median_seconds(fit, bench.repeats))
    measured = f"{show_seconds(seconds[1])}; {show_seconds(seconds[0])}"
    yield Outcome("Ten times the nonzeros", measured, seconds[1] / seconds[0], 12, at_most=True)

    peak = peak_bytes(bench, "fit", path, "--l2", "1e-5", "--backend", "cpu")
    size, share = path.stat().st_size, 8 * VECTORS * X.shape[1]
    work = f"Peak memory, text {len(y):,} x {X.shape[1]:,}"
    measured = f"{peak / 1e6:.0f} MB; the file {size / 1e6:.0f} MB"
    yield Outcome(work, measured, (peak - share) / size, 2.5, at_most=True)


def gpu_pass(bench: Bench) -> Iterator[Outcome]:
    """Whole calls, from parameters on the host to a gradient there, on the same words."""
    gpu_cases.require_gpu(bench)
    report, shape = (
        gpu_cases.device_check(bench.binary),
        f"{WORDS} columns, {WORDS_A_ROW} words a row",
    )
    best = next(check for check in report["checks"] if check["shape"] == shape)
    ceiling = report["ceilings"]["bytes_per_second"] / 1e9
    measured = f"{best['share'] * ceiling:.4g} GB/s of both copies; plain read {ceiling:.4g} GB/s"
    yield Outcome(f"Sparse pass, {best['rows']:,} x {WORDS:,}", measured, best["share"], 0.6)

    torch, path = gpu_cases.require_torch(bench), bench.folder / "text.npz"
    bench.run(
        "synth", "-o", path, "--rows", best["rows"], "--cols", WORDS, "--nonzeros", WORDS_A_ROW
    )
    yield gpu_cases.against_kernel("Sparse pass", best, torch.sparse_pass_seconds(*load(path)), 2)
