"""The float64 optimum that errors are measured from, by Newton's method in plain NumPy."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from .bench import Array, Data

BLOCK_ROWS = 16_384


@dataclass(frozen=True)
class Problem:
    data: Data
    family: str
    l1: float = 0.0
    l2: float = 0.0


class Optimum:
    """`start` only saves steps, and proposes the zeros of a lasso. Both are checked."""

    def __init__(self, problem: Problem, start: Array) -> None:
        self.problem = problem
        X, y = problem.data.X, problem.data.y
        self.center = X.mean(axis=0, dtype=np.float64)
        blocks = (X[i : i + BLOCK_ROWS] - self.center for i in range(0, len(X), BLOCK_ROWS))
        self.scale = np.sqrt(sum((block**2).sum(axis=0) for block in blocks) / len(X))
        linear = problem.family == "linear"
        self.target_center = float(y.mean(dtype=np.float64)) if linear else 0.0
        self.target_scale = float(y.std(dtype=np.float64)) if linear else 1.0
        self.theta = self._solve(self._scaled(start))

    def error(self, parameters: Array) -> float:
        """The error of an intercept and coefficients, measured as gradfit's `tol` is."""
        size = max(abs(self.theta[0] - self.target_center), *np.abs(self.theta[1:]))
        gap = np.abs(self._scaled(parameters) - self.theta).max()
        return float(gap / max(size, self.target_scale))

    def _scaled(self, parameters: Array) -> Array:
        intercept, slopes = float(parameters[0]), np.asarray(parameters[1:], np.float64)
        return np.concatenate([[intercept + slopes @ self.center], slopes * self.scale])

    def _solve(self, theta: Array) -> Array:
        l1 = np.concatenate([[0.0], self.problem.l1 / self.scale])
        l2 = np.concatenate([[0.0], self.problem.l2 / self.scale**2])
        signs, free = np.sign(theta), (theta != 0) | (l1 == 0)
        for _ in range(20):
            gradient, hessian = self._derivatives(theta)
            gradient += l2 * theta + l1 * signs
            step = np.linalg.solve((hessian + np.diag(l2))[np.ix_(free, free)], gradient[free])
            theta[free] -= step
            if np.abs(step).max() < 1e-10:
                keeps_signs = (np.sign(theta) == signs) | (l1 == 0)
                if keeps_signs.all() and (np.abs(gradient) <= l1)[~free].all():
                    return theta
                break
        raise RuntimeError("Newton's method does not confirm an optimum near gradfit's")

    def _derivatives(self, theta: Array) -> tuple[Array, Array]:
        X, y = self.problem.data.X, self.problem.data.y
        gradient, hessian = np.zeros(len(theta)), np.zeros((len(theta), len(theta)))
        for start in range(0, len(X), BLOCK_ROWS):
            rows = slice(start, start + BLOCK_ROWS)
            z = np.column_stack([np.ones(len(y[rows])), (X[rows] - self.center) / self.scale])
            mean, curvature = z @ theta, np.ones(len(z))
            if self.problem.family == "logistic":
                mean = expit(mean)
                curvature = mean * (1 - mean)
            elif self.problem.family == "poisson":
                mean = curvature = np.exp(mean)
            gradient += (mean - y[rows]) @ z
            z *= np.sqrt(curvature)[:, None]
            hessian += z.T @ z
        return gradient / len(X), hessian / len(X)
