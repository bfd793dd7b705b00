import os
from collections.abc import Callable
from typing import Any

from numpy.typing import NDArray

from ._settings import Options, Path, Placement
from ._target import Floats, Target

VERSION: str

class DeviceError(RuntimeError): ...
class DivergenceError(ValueError): ...

class Dataset:
    def __init__(self, array: NDArray[Any], names: list[str], placement: Placement) -> None: ...
    def linear_predictor(self, parameters: Floats, threads: int | None) -> Floats: ...

class Model:
    family: str
    classes: list[str] | None
    feature_names: list[str]
    uses_offset: bool
    intercepts: Floats
    coefficients: Floats
    def __init__(self, json: str) -> None: ...
    @staticmethod
    def load(path: str | os.PathLike[str]) -> Model: ...
    def save(self, path: str | os.PathLike[str]) -> None: ...

class Fit:
    model: Model
    report: str
    summary: str

class Partition:
    def __init__(self, family: str, data: Dataset, target: Target) -> None: ...
    def answer(self, call: bytes, threads: int | None) -> bytes: ...

def devices() -> str: ...
def fit(options: Options, data: Dataset, target: Target) -> Fit: ...
def cross_validate(options: Options, path: Path, data: Dataset, target: Target) -> Fit: ...
def fit_partitions(
    options: Options, names: list[str], labels: Target, exchange: Callable[[bytes], list[bytes]]
) -> Fit: ...
