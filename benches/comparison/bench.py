"""The setting of a case: its data, the binary, and the form of its results."""

import json
import os
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

ROOT = Path(__file__).resolve().parents[2]
CORRELATION = 0.9
# Messy data with much fewer rows are separated.
REHEARSAL_ROWS = 40_000

Array = NDArray[Any]


class Unavailable(Exception):
    """A case cannot be measured on this machine."""


@dataclass(frozen=True)
class Finish:
    name: str
    seconds: float
    error: float
    accurate: bool

    def __str__(self) -> str:
        return f"{self.name} {show_seconds(self.seconds)}, error {self.error:.0e}"


def show_seconds(seconds: float) -> str:
    return f"{seconds:.2f} s" if seconds >= 1 else f"{seconds * 1e3:.3g} ms"


@dataclass(frozen=True)
class Outcome:
    """One ratio, and the target that it should reach."""

    work: str
    measured: str
    ratio: float
    target: float
    at_most: bool = False
    accurate: bool = True
    # Where the ratio is a peer's time over gradfit's.
    peer: str | None = None

    def row(self, judged: bool) -> str:
        reached = self.ratio <= self.target if self.at_most else self.ratio >= self.target
        verdict = "MISSED: accuracy" if not self.accurate else "met" if reached else "MISSED"
        target = f"{'at most ' if self.at_most else ''}{self.target:g}"
        cells = [self.work, self.measured, f"{self.ratio:.3g}", target]
        return " | ".join([*cells, verdict if judged else "rehearsal"])


@dataclass(frozen=True)
class Data:
    """Float32 rows, in memory and in a `.npy` file whose last column is the target."""

    X: Array
    y: Array
    path: Path

    @property
    def shape(self) -> str:
        return "{:,} x {}".format(*self.X.shape)


@dataclass(frozen=True)
class Bench:
    binary: Path
    folder: Path
    repeats: int
    rehearse: bool

    def rows(self, wanted: int) -> int:
        return min(wanted, REHEARSAL_ROWS) if self.rehearse else wanted

    def run(self, *arguments: object) -> str:
        """The binary's standard output. A fit that does not converge is judged by its error."""
        command = [str(part) for part in (self.binary, *arguments)]
        done = subprocess.run(command, capture_output=True, text=True)
        if done.returncode not in (0, 3):
            raise RuntimeError(f"gradfit {arguments[0]} failed: {done.stderr}")
        return done.stdout

    def synth(self, name: str, rows: int, *options: str, columns: int = 128) -> Path:
        path = self.folder / name
        shape = ["--rows", self.rows(rows), "--cols", columns, "--correlation", CORRELATION]
        self.run("synth", "-o", path, *shape, *options)
        return path

    def data(self, rows: int, family: str = "logistic", messy: bool = False) -> Data:
        """Messy data are also sorted by label."""
        path = self.synth("data.npy", rows, "--family", family, *["--messy"] * messy)
        table = np.load(path)
        if messy:
            table = table[np.argsort(table[:, -1], kind="stable")]
            np.save(path, table)
        return Data(np.ascontiguousarray(table[:, :-1]), table[:, -1].copy(), path)

    def kernels(self, pattern: str) -> list[dict[str, Any]]:
        """The best times of the benchmarks in `kernels.rs` whose names match."""
        path = self.folder / "kernels.json"
        subprocess.run(
            ["cargo", "bench", "--bench", "kernels", "--", pattern],
            cwd=ROOT,
            env={**os.environ, "KERNELS_JSON": str(path)},
            check=True,
        )
        results: list[dict[str, Any]] = json.loads(path.read_text())
        return results
