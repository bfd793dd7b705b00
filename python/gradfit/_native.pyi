import os
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._labels import Floats
from ._model_table import Choice, Layout
from ._roles import Roles
from ._settings import BlockSplits, Options, Path
from ._table import Table
from ._target import Target

VERSION: str

class DeviceError(RuntimeError): ...
class DivergenceError(ValueError): ...

class Dataset:
    def __init__(
        self,
        array: Any,
        names: list[str] | None,
        backend: str,
        adapter: str | None,
        memory_limit: int | None,
    ) -> None: ...
    def linear_predictor(self, parameters: Floats, threads: int | None) -> Floats: ...

class Model:
    family: str
    link: str
    power: float | None
    theta: float | None
    has_ratios: bool
    is_unnamed: bool
    classes: list[str] | None
    feature_names: list[str]
    uses_offset: bool
    encoding: str
    is_plain: bool
    terms: tuple[bool, bool]
    formula: str | None
    has_intercept: bool
    effects: list[tuple[str, list[str], list[float]]]
    target: str
    intercepts: Floats
    coefficients: Floats
    output_names: list[str] | None
    def __init__(self, json: str, parameters: tuple[int, bytes] | None = None) -> None: ...
    @staticmethod
    def load(path: str | os.PathLike[str]) -> Model: ...
    def save(self, path: str | os.PathLike[str]) -> None: ...
    def with_encoding(self, json: str) -> Model: ...

class Summary:
    def showing(self, choice: Choice) -> str: ...
    def html(self) -> str: ...

class Figure:
    def save(self, path: str | os.PathLike[str]) -> None: ...
    def svg(self) -> str: ...

class Scored:
    warnings: list[str]
    def __init__(
        self, model: Model, frame: Table, roles: Roles, learnt: str | None, threads: int | None
    ) -> None: ...
    def answer(self, call: bytes, threads: int | None) -> bytes: ...

class Fit:
    model: Model
    report: str
    standardized: Floats
    estimates: Floats | None
    root: Floats | None
    replicates: Floats | None
    summary: Summary

class Solution:
    parameters: Floats
    iterations: int
    stop: str
    error: float | None
    duality_gap: float | None
    device_warnings: list[str]

class FoldFits:
    parameters: Floats
    iterations: NDArray[np.uintp]
    converged: NDArray[np.bool_]
    device_warnings: list[str]

class Partition:
    def __init__(
        self, family: str, data: Dataset, target: Target, splits: BlockSplits | None, number: int
    ) -> None: ...
    def answer(self, call: bytes, threads: int | None) -> bytes: ...

class Training:
    family: str
    shape: tuple[int, int]
    def __init__(
        self,
        frame: Table,
        roles: Roles,
        device: tuple[str, str | None, int | None],
        threads: int | None,
    ) -> None: ...
    def fit(self, options: Options) -> Fit: ...
    def scored(self, model: Model, threads: int | None) -> Scored: ...

class Share:
    def __init__(self, frame: Table, roles: Roles, threads: int | None) -> None: ...
    def answer(self, call: bytes, threads: int | None) -> bytes: ...

class Header:
    learnt: str
    family: str
    features: int
    def __init__(
        self, row: Table, roles: Roles, exchange: Callable[[bytes], list[bytes]]
    ) -> None: ...
    def fit(
        self,
        options: Options,
        exchange: Callable[[bytes], list[bytes]],
        asker: Callable[[Model], Callable[[bytes], list[bytes]]],
    ) -> Fit: ...

def frame_partition(
    frame: Table,
    roles: Roles,
    learnt: str,
    device: tuple[str, str | None, int | None],
    index: int,
    threads: int | None,
) -> Partition: ...
def means(link: str, eta: Floats) -> Floats: ...
def log_odds(link: str, eta: Floats) -> Floats: ...
def wald_test(model: Model, hypothesis: str) -> str: ...
def render_table(layout: Layout, format: str) -> str: ...
def plot_table(layout: Layout) -> Figure: ...
def plot_rows(
    model: Model, kind: str, along: tuple[str, str | None], exchange: Callable[[bytes], list[bytes]]
) -> Figure: ...
def predict_frame(
    model: Model, frame: Table, limits: bool, threads: int | None
) -> tuple[Floats, list[str]]: ...
def learn_design(frame: Table, imputes: bool) -> tuple[str, list[str]]: ...
def feature_names(design: str) -> list[str]: ...
def encode_frame(design: str, frame: Table, was_learnt: bool) -> tuple[Any, list[str]]: ...
def rows_without_gaps(frame: Table) -> tuple[NDArray[np.bool_], list[str]]: ...
def devices() -> str: ...
def tally(
    bits: NDArray[Any], weights: Floats | None, threads: int | None
) -> list[tuple[int, float]]: ...
def recode(bits: NDArray[Any], values: list[tuple[int, float]], threads: int | None) -> Floats: ...
def widen(numbers: NDArray[Any], threads: int | None) -> Floats: ...
def cluster_ids(labels: list[str]) -> list[int]: ...
def deal_folds(options: Options, path: Path, target: Target) -> NDArray[np.uint32] | None: ...
def fit(options: Options, data: Dataset, target: Target) -> Fit: ...
def cross_validate(options: Options, path: Path, data: Dataset, target: Target) -> Fit: ...
def solve(options: Options, data: Dataset, target: Target, start: Floats | None) -> Solution: ...
def solve_folds(
    options: Options, path: Path, data: Dataset, target: Target, factors: list[float] | None
) -> FoldFits: ...
def solve_by_svd(
    options: Options, data: Dataset, target: Target, ridge: float, cutoff: float
) -> tuple[Floats, Floats, int]: ...
def leave_one_out(
    options: Options, data: Dataset, target: Target, ridges: list[float], keeps_residuals: bool
) -> tuple[Floats, Floats | None]: ...
def fit_partitions(
    options: Options,
    names: list[str],
    labels: Target,
    exchange: Callable[[bytes], list[bytes]],
    path: Path | None,
) -> Fit: ...
