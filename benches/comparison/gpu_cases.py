"""Fits and kernels on a hardware GPU, against PyTorch, cuML and scikit-learn."""

import json
import statistics
import subprocess
import time
import warnings
from collections.abc import Callable, Iterator
from functools import cache, partial
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

import gradfit

from . import cpu_cases, entrants
from .bench import Array, Bench, Data, Outcome, Unavailable, show_seconds
from .optimum import Problem
from .race import TOLERANCES, Entrant, median_seconds

ROWS, REFIT_ROWS, PROBE_ROWS = 4_000_000, 1_000_000, 1_000_000
# PyTorch's float32 objective resolves no less than this share. It gets this multiple of our time.
PROBE_TOL, SAME_LOSS, PROBE_PATIENCE = 1e-3, 1e-6, 6
BATCH_SIZE, LEARNING_RATE, EPOCHS = 1024, 0.05, 3


def require_gpu(bench: Bench) -> None:
    adapters = gradfit.devices()
    if not adapters or (adapters[0]["type"] == "software" and not bench.rehearse):
        raise Unavailable("no hardware GPU")


def require_torch(bench: Bench) -> Any:
    require_gpu(bench)
    peer = import_module(".torch_peer", __package__)
    if peer.DEVICE != "cuda" and not bench.rehearse:
        raise Unavailable("PyTorch has no CUDA device")
    return peer


@cache
def device_check(binary: Path) -> dict[str, Any]:
    done = subprocess.run([binary, "devices", "--check", "--json"], capture_output=True, text=True)
    if done.returncode:
        raise Unavailable(done.stderr.strip())
    report: dict[str, Any] = json.loads(done.stdout)
    return report


def kernel_times(bench: Bench, kernel: str, *widths: int) -> list[dict[str, Any]]:
    """The logistic timings of `gradfit devices --check` at these widths."""
    shapes = [f"{width} columns" for width in widths]
    checks = device_check(bench.binary)["checks"]
    return [check for check in checks if check["kernel"] == kernel and check["shape"] in shapes]


def against_kernel(work: str, best: dict[str, Any], seconds: float, target: float) -> Outcome:
    measured = f"gradfit {show_seconds(best['seconds'])}; PyTorch {show_seconds(seconds)}"
    work = f"{work}, {best['rows']:,} x {best['cols']}"
    return Outcome(work, measured, seconds / best["seconds"], target)


def fused_pass(bench: Bench) -> Iterator[Outcome]:
    require_gpu(bench)
    ceiling = device_check(bench.binary)["ceilings"]["bytes_per_second"] / 1e9
    # In a descent passes run back to back, as the ceiling's reads do. A pass reads the target too.
    for best in kernel_times(bench, "descent_step", 16, 128, 1024):
        speed = 4 * best["rows"] * (best["cols"] + 1) / best["seconds"] / 1e9
        measured = f"{speed:.4g} GB/s; plain read {ceiling:.4g} GB/s"
        yield Outcome(f"Fused pass, {best['cols']} columns", measured, speed / ceiling, 0.95)
    torch = require_torch(bench)
    for best in kernel_times(bench, "fused", 16, 128, 1024):
        seconds = torch.kernel_seconds(torch.fused_pass, best["rows"], best["cols"], tf32=False)
        yield against_kernel("Fused pass", best, seconds, 1.9)


def hessian(bench: Bench) -> Iterator[Outcome]:
    torch = require_torch(bench)
    contests = [("hessian", "Hessian", 1.5), ("tensor_hessian", "Tensor-core Hessian, TF32", 2)]
    for kernel, work, target in contests:
        for best in kernel_times(bench, kernel, 128, 1024):
            tf32 = kernel == "tensor_hessian"
            seconds = torch.kernel_seconds(torch.hessian, best["rows"], best["cols"], tf32)
            yield against_kernel(work, best, seconds, target)


def torch_fits(torch: Any, rows: Callable[[], tuple[Any, Any]]) -> list[Entrant]:
    # Newton's last step is far larger than the error that it leaves.
    steps = (1e-1, 1e-2, *TOLERANCES[:3])
    return [
        Entrant("PyTorch Newton, float32", lambda tol: torch.newton(*rows(), tol, False), steps),
        Entrant("PyTorch Newton, TF32", lambda tol: torch.newton(*rows(), tol, True), steps),
        Entrant("PyTorch L-BFGS", lambda tol: torch.lbfgs(*rows(), tol)),
    ]


def cuml_fits(data: Data, resident: bool) -> list[Entrant]:
    if find_spec("cuml") is None:
        return []
    import cupy
    from cuml.linear_model import LogisticRegression

    X, y = (cupy.asarray(data.X), cupy.asarray(data.y)) if resident else (data.X, data.y)

    def fit(tol: float) -> Array:
        settings = {"tol": tol, "max_iter": entrants.MAX_ITER["lbfgs"], "output_type": "numpy"}
        return entrants.parameters(LogisticRegression(penalty=None, **settings).fit(X, y))

    return [Entrant("cuML", fit)]


def resident(bench: Bench) -> Iterator[Outcome]:
    torch, problem = require_torch(bench), Problem(bench.data(ROWS), "logistic")
    race = entrants.race(bench, "Resident logistic", problem)
    uploaded = gradfit.Dataset(problem.data.X, backend="gpu")
    own = race.run(entrants.library(problem, "gradfit, unverified", uploaded, verify=False))
    tensors = torch.upload(problem.data.X), torch.upload(problem.data.y)
    yield race.outcome(own, race.fastest(torch_fits(torch, lambda: tensors)), 5)
    for entrant in cuml_fits(problem.data, resident=True):
        yield race.outcome(own, race.run(entrant), 1)


def from_host(bench: Bench) -> Iterator[Outcome]:
    require_gpu(bench)
    data = bench.data(ROWS)
    problem = Problem(data, "logistic")
    race = entrants.race(bench, "Logistic from host memory", problem)
    own = race.run(entrants.library(problem, backend="gpu"))
    yield race.outcome(own, race.run(entrants.library(problem, "gradfit, CPU", backend="cpu")), 2)
    yield race.outcome(own, race.fastest(entrants.scikit_learn(data, "newton-cholesky")), 50)
    for entrant in cuml_fits(data, resident=False):
        yield race.outcome(own, race.run(entrant), 1)
    torch = require_torch(bench)
    peers = torch_fits(torch, lambda: (torch.upload(data.X), torch.upload(data.y)))
    yield race.outcome(own, race.fastest(peers), 2)


def refit(bench: Bench) -> Iterator[Outcome]:
    """What the host adds to a fit of resident rows. Any adapter shows that."""
    if not gradfit.devices():
        raise Unavailable("no adapter")
    data = bench.data(REFIT_ROWS)
    uploaded, model = gradfit.Dataset(data.X, backend="gpu"), gradfit.LogisticRegression

    def on_host() -> float:
        seconds = model(verify=False).fit(uploaded, data.y).report_["seconds"]
        return float(seconds["total"] - seconds["waiting"])

    with warnings.catch_warnings(action="ignore"):
        own = statistics.median([on_host() for _ in range(1 + bench.repeats)][1:])
    cpu = median_seconds(lambda: model(backend="cpu").fit(data.X, data.y), bench.repeats)
    measured = f"host {show_seconds(own)}; the CPU's fit {show_seconds(cpu)}"
    yield Outcome(f"Refit {data.shape}, less waiting", measured, own / cpu, 0.03, at_most=True)


def probes(bench: Bench) -> Iterator[Outcome]:
    """Both sides start from rows on the device, and check nothing."""
    torch, rows = require_torch(bench), bench.rows(PROBE_ROWS)
    columns, class_counts = (32, [30]) if bench.rehearse else (768, [100, 1000])
    for classes in class_counts:
        X, y = torch.embeddings(rows, columns, classes)
        uploaded, labels = gradfit.Dataset(X.cpu().numpy(), backend="gpu"), y.cpu().numpy()
        l2 = 1 / rows
        model = gradfit.LogisticRegression(l2=l2, tol=PROBE_TOL, verify=False)
        with warnings.catch_warnings(action="ignore"):
            own = median_seconds(partial(model.fit, uploaded, labels), 1)
        goal = torch.probe_objective(X, y, l2, np.c_[model.intercept_, model.coef_])
        torch.probe_lbfgs(X, y, l2, 0, time.perf_counter() + 0.2)
        start = time.perf_counter()
        theta = torch.probe_lbfgs(X, y, l2, goal * (1 + SAME_LOSS), start + PROBE_PATIENCE * own)
        peer = time.perf_counter() - start
        excess = torch.probe_objective(X, y, l2, theta) / goal - 1
        measured = f"gradfit {show_seconds(own)}; PyTorch {show_seconds(peer)}, loss {excess:+.0e}"
        yield Outcome(f"Probe {rows:,} x {columns}, {classes} classes", measured, peer / own, 3)


def sgd(bench: Bench) -> Iterator[Outcome]:
    """gradfit's time includes its shuffles, and the loss that it records after each epoch."""
    torch, data = require_torch(bench), bench.data(ROWS)
    steps = np.ceil(len(data.y) / BATCH_SIZE)
    uploaded = gradfit.Dataset(data.X, backend="gpu")
    model = gradfit.LogisticRegression(
        solver="sgd",
        batch_size=BATCH_SIZE,
        learning_rate=LEARNING_RATE,
        max_iter=EPOCHS,
        tol=0,
        verify=False,
    )
    with warnings.catch_warnings(action="ignore"):
        own = EPOCHS * steps / median_seconds(lambda: model.fit(uploaded, data.y), bench.repeats)
    X, y = torch.upload(data.X), torch.upload(data.y)
    epoch = median_seconds(lambda: torch.sgd_epoch(X, y, BATCH_SIZE, LEARNING_RATE), bench.repeats)
    measured = f"gradfit {own:,.0f} steps/s; PyTorch {steps / epoch:,.0f} steps/s"
    yield Outcome(f"sgd {data.shape}, batches of {BATCH_SIZE}", measured, own * epoch / steps, 5)


def cross_validation(bench: Bench) -> Iterator[Outcome]:
    require_gpu(bench)
    yield from cpu_cases.cross_validation(bench, "gpu", target=100)
