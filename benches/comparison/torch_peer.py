"""Logistic regression as one would write it in PyTorch. Importing this needs PyTorch."""

import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np
import torch
from torch.nn.functional import binary_cross_entropy_with_logits as log_loss
from torch.nn.functional import cross_entropy

from .bench import Array
from .race import median_seconds

# Only a rehearsal gets as far as this without CUDA.
DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
CALLS = 10
BLOCK = 1 << 16
# At 768 columns, a probe then labels most rows rightly, but not all.
CLASS_DISTANCE = 0.15
Tensor = Any


def upload(array: Array) -> Tensor:
    return torch.from_numpy(array).to(DEVICE)


def allow_tf32(allowed: bool) -> None:
    torch.set_float32_matmul_precision("high" if allowed else "highest")


def embeddings(rows: int, columns: int, classes: int) -> tuple[Tensor, Tensor]:
    """Unit rows around a centre for each class, with a falling spectrum in a random basis."""
    torch.manual_seed(0)
    y = torch.randperm(rows, device=DEVICE) % classes
    centres, basis = torch.randn(classes + columns, columns, device=DEVICE).split(
        [classes, columns]
    )
    X = torch.randn(rows, columns, device=DEVICE).add_(centres[y], alpha=CLASS_DISTANCE)
    X = (X / torch.arange(1, columns + 1, device=DEVICE).sqrt()) @ torch.linalg.qr(basis).Q
    return X / X.norm(dim=1, keepdim=True), y


def fused_pass(X: Tensor, y: Tensor, w: Tensor) -> tuple[Tensor, Tensor]:
    eta = X @ w
    return log_loss(eta, y), (torch.sigmoid(eta) - y) @ X


def hessian(X: Tensor, y: Tensor, w: Tensor) -> tuple[Tensor]:
    p = torch.sigmoid(X @ w)
    return (X.T @ (X * (p * (1 - p))[:, None]),)


def kernel_seconds(kernel: Callable[..., Any], rows: int, columns: int, tf32: bool) -> float:
    """The better of eager and compiled. Like gradfit's, a call ends with its result on the host."""
    allow_tf32(tf32)
    X = torch.randn(rows, columns, device=DEVICE)
    w = torch.randn(columns, device=DEVICE) / columns**0.5
    y = torch.bernoulli(torch.sigmoid(X @ w))

    def seconds(function: Callable[..., Any]) -> float:
        return median_seconds(lambda: function(X, y, w)[-1].cpu(), CALLS)

    torch.compiler.reset()
    return min(seconds(kernel), seconds(torch.compile(kernel, dynamic=False)))


def sparse_pass_seconds(X: Any, y: Array) -> float:
    """Like gradfit, it keeps a second copy in column order, and its parameters on the host."""

    def compressed(rows: Any) -> Tensor:
        arrays = rows.indptr, rows.indices, rows.data.astype(np.float32)
        return torch.sparse_csr_tensor(*map(upload, arrays), size=rows.shape)

    by_rows, by_columns, target = compressed(X), compressed(X.T.tocsr()), upload(y).float()
    w = torch.randn(X.shape[1]) / 10

    def evaluate() -> tuple[float, Tensor]:
        eta = by_rows @ w.to(DEVICE)
        loss, gradient = log_loss(eta, target), by_columns @ (torch.sigmoid(eta) - target)
        return float(loss), gradient.cpu()

    return median_seconds(evaluate, CALLS)


def newton(X: Tensor, y: Tensor, tol: float, tf32: bool) -> Array:
    """Full steps. The gradient is always float32; TF32 only coarsens the Hessian."""
    theta = torch.zeros(1 + X.shape[1], device=DEVICE)
    H = torch.empty(len(theta), len(theta), device=DEVICE)
    for _ in range(25):
        allow_tf32(False)
        p = torch.sigmoid(X @ theta[1:] + theta[0])
        residual, curvature = p - y, p * (1 - p)
        gradient = torch.cat([residual.sum()[None], residual @ X])
        allow_tf32(tf32)
        H[0, 0] = curvature.sum()
        H[0, 1:] = H[1:, 0] = curvature @ X
        H[1:, 1:] = X.T @ (X * curvature[:, None])
        step = torch.linalg.solve(H, gradient)
        theta -= step
        if step.abs().max() < tol:
            break
    return np.asarray(theta.cpu())


def lbfgs(X: Tensor, y: Tensor, tol: float) -> Array:
    allow_tf32(False)
    theta = torch.zeros(1 + X.shape[1], device=DEVICE)
    optimiser = torch.optim.LBFGS(
        [theta], max_iter=500, tolerance_grad=tol, tolerance_change=0, line_search_fn="strong_wolfe"
    )

    def evaluate() -> Tensor:
        eta = X @ theta[1:] + theta[0]
        residual = (torch.sigmoid(eta) - y) / len(y)
        theta.grad = torch.cat([residual.sum()[None], residual @ X])
        return log_loss(eta, y)

    optimiser.step(evaluate)
    return np.asarray(theta.cpu())


def probe_objective(X: Tensor, y: Tensor, l2: float, theta: Array) -> float:
    """In float64, a block of rows at a time."""
    exact, blocks = upload(theta).double(), zip(X.split(BLOCK), y.split(BLOCK), strict=True)
    loss = sum(
        cross_entropy(rows.double() @ exact[:, 1:].T + exact[:, 0], labels, reduction="sum")
        for rows, labels in blocks
    )
    return float(loss / len(y) + l2 / 2 * exact[:, 1:].square().sum())


def probe_lbfgs(X: Tensor, y: Tensor, l2: float, goal: float, deadline: float) -> Array:
    """L-BFGS on a softmax, until its objective is at `goal` or the clock at `deadline`."""
    allow_tf32(True)
    theta = torch.zeros(int(y.max()) + 1, 1 + X.shape[1], device=DEVICE, requires_grad=True)
    optimiser = torch.optim.LBFGS(
        [theta], max_iter=10**6, tolerance_grad=0, tolerance_change=0, line_search_fn="strong_wolfe"
    )

    def evaluate() -> Tensor:
        optimiser.zero_grad()
        slopes = theta[:, 1:].contiguous()
        objective = cross_entropy(X @ slopes.T + theta[:, 0], y) + l2 / 2 * slopes.square().sum()
        if objective <= goal or time.perf_counter() > deadline:
            raise StopIteration
        objective.backward()
        return objective

    with suppress(StopIteration):
        optimiser.step(evaluate)
    return np.asarray(theta.detach().cpu())


def sgd_epoch(X: Tensor, y: Tensor, batch_size: int, rate: float) -> Array:
    """With the gradient written out, which is faster than autograd."""
    w, b = torch.zeros(X.shape[1], device=DEVICE), torch.zeros((), device=DEVICE)
    for rows in torch.randperm(len(y), device=DEVICE).split(batch_size):
        batch = X[rows]
        residual = torch.addmv(b, batch, w).sigmoid_().sub_(y[rows])
        w.addmv_(batch.T, residual, alpha=-rate / batch_size)
        b.sub_(residual.sum(), alpha=rate / batch_size)
    return np.asarray(w.cpu())
