"""Parameters, checked and in the form that the native code reads."""

import numbers
import os
from dataclasses import dataclass
from typing import Any, Literal, TypeVar

import numpy as np
from numpy.typing import NDArray

from ._per_column import PerColumn

Backend = Literal["auto", "cpu", "gpu"]
Missing = Literal["drop", "impute", "error"]
Solver = Literal["auto", "gd", "sgd", "newton", "lbfgs"]
Splits = list[tuple[NDArray[np.uintp], NDArray[np.uintp]]]
BlockSplits = NDArray[np.uint32] | tuple[Splits, int]
"""A block's part of some splits: each row's fold, or lists with the most repeats in any block."""
T = TypeVar("T")

MOST_THREADS = 4096


@dataclass(frozen=True)
class Placement:
    """Where the sums over rows are made."""

    backend: str = "auto"
    device: int | str | None = None
    gpu_memory: int | None = None

    def __post_init__(self) -> None:
        one_of("backend", self.backend, "auto", "cpu", "gpu")
        if not isinstance(self.device, str | None):
            count("device, unless a part of an adapter's name,", self.device)
        if self.backend == "cpu" and self.device is not None:
            raise ValueError('device names an adapter, which backend="cpu" does not use')
        optional_count("gpu_memory (in bytes)", self.gpu_memory, least=1)


@dataclass(frozen=True, kw_only=True)
class Options:
    """The settings of one fit. The library checks that they go together."""

    family: str
    intercept: bool
    standardize: bool
    solver: str
    learning_rate: float | None
    batch_size: int | None
    seed: int
    max_iter: int | None
    tol: float
    verify: bool
    metrics: bool
    threads: int | None
    penalty_factors: PerColumn
    lower_bounds: PerColumn
    upper_bounds: PerColumn
    link: str | None = None
    power: float | None = None
    theta: float | None = None
    firth: bool = False
    least_norm: bool = False
    l1: float = 0.0
    l2: float = 0.0
    std_errors: str | None = None
    bootstrap: int | None = None
    term_tests: bool = False
    marginal_effects: bool = False
    wald: tuple[str, ...] = ()
    reference_class: str | None = None
    whole_rows: bool = False


@dataclass(frozen=True, kw_only=True)
class Path:
    """The folds and penalties of a cross-validation."""

    l1_ratio: float
    length: int | None
    penalties: list[float] | None
    metric: str | None
    folds: int | None = None
    fold_of_each_row: NDArray[np.uint32] | None = None
    groups: NDArray[np.uint64] | None = None
    splits: Splits | None = None
    """For each split, the rows to fit and the rows to score, where they are no partition."""
    leave_one_out: bool = False


def one_of(name: str, value: T, *choices: object) -> T:
    if value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}")
    return value


def flag(name: str, value: object) -> bool:
    return bool(one_of(name, value, True, False))


def number(name: str, value: object) -> float:
    if isinstance(value, bool) or not isinstance(value, numbers.Real):
        raise TypeError(f"{name} must be a number, not {value!r}")
    return float(value)


def optional_number(name: str, value: object) -> float | None:
    return None if value is None else number(name, value)


def count(name: str, value: object, least: int = 0, most: int = 2**64 - 1) -> int:
    if isinstance(value, bool) or not isinstance(value, numbers.Integral):
        raise TypeError(f"{name} must be an integer, not {value!r}")
    if not least <= int(value) <= most:
        raise ValueError(f"{name} must be between {least} and {most}, not {value}")
    return int(value)


def optional_count(name: str, value: object, least: int = 0) -> int | None:
    return None if value is None else count(name, value, least)


def seed(random_state: Any) -> int:
    """Without a random state the seed is 0, so that a rerun gives the same fit."""
    if isinstance(random_state, np.random.RandomState | np.random.Generator):
        return int.from_bytes(random_state.bytes(8))
    return optional_count("random_state", random_state) or 0


def threads(n_jobs: int | None) -> int | None:
    """As in joblib, -1 is every core and -2 all but one. None leaves the choice to the library."""
    if n_jobs is None or n_jobs == -1:
        return None
    if count("n_jobs", n_jobs, -MOST_THREADS, MOST_THREADS) == 0:
        raise ValueError("n_jobs cannot be 0; None uses every core")
    return n_jobs if n_jobs > 0 else max(1, (os.cpu_count() or 1) + 1 + n_jobs)
