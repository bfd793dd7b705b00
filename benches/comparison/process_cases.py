"""The binary as a process: its memory, its scaling, and its reading of CSV."""

import json
import statistics
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from .bench import Bench, Outcome, show_seconds
from .cpu_cases import ROWS
from .race import median_seconds

# A child's peak counts its parent's memory up to the exec, so a small parent starts it.
PEAK_OF_CHILD = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
unit = 1 if sys.platform == "darwin" else 1024
print(unit * resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def peak_bytes(bench: Bench, *arguments: str | Path) -> int:
    command = [sys.executable, "-S", "-c", PEAK_OF_CHILD, bench.binary, *arguments]
    return int(subprocess.check_output(command))


def memory(bench: Bench) -> Iterator[Outcome]:
    def measure(rows: int) -> tuple[float, Outcome]:
        path = bench.synth("data.npy", rows)
        seconds = median_seconds(lambda: bench.run("fit", path, "--backend", "cpu"), bench.repeats)
        peak, size = peak_bytes(bench, "fit", path, "--backend", "cpu"), path.stat().st_size
        work = f"Peak memory, logistic {bench.rows(rows):,} x 128"
        measured = f"{peak / 1e6:.0f} MB; the file {size / 1e6:.0f} MB"
        return seconds, Outcome(work, measured, peak / size, 1.3, at_most=True)

    (short, small), (long, large) = measure(ROWS), measure(10 * ROWS)
    yield from (small, large)
    measured = f"{show_seconds(long)}; {show_seconds(short)}"
    yield Outcome("Time of ten times the rows", measured, long / short, 11, at_most=True)


def wide_memory(bench: Bench) -> Iterator[Outcome]:
    """The allowance is 1.3 times the file, the coefficients, and the smaller Gram matrix."""
    linear = ["--family", "linear", "--informative", "20"]
    probe = ["--embedding", "--family", "multinomial", "--classes", "100"]
    for name, rows, columns, outputs, data, fit in [
        ("probe", 100_000, 768, 100, probe, ["--family", "multinomial", "--l2", "1e-3"]),
        ("ridge", 1000, 50_000, 1, linear, ["--l2", "1"]),
        ("lasso", 1000, 50_000, 1, linear, ["--l1", "0.01"]),
    ]:
        path = bench.synth("data.npy", rows, *data, columns=columns)
        peak, size = peak_bytes(bench, "fit", path, "--backend", "cpu", *fit), path.stat().st_size
        beside = 8 * (outputs * columns + min(rows, columns) ** 2)
        work = f"Peak memory, {name} {bench.rows(rows):,} x {columns:,}"
        measured = f"{peak / 1e6:.0f} MB; the file {size / 1e6:.0f} MB"
        yield Outcome(work, measured, (peak - beside) / size, 1.3, at_most=True)


def csv(bench: Bench) -> Iterator[Outcome]:
    import polars

    rows, columns = bench.rows(ROWS), 64
    path = bench.synth("data.csv", rows, columns=columns)
    fit: list[str | Path] = ["fit", path, "--backend", "cpu", "--json"]
    reads = (json.loads(bench.run(*fit))["seconds"]["read"] for _ in range(bench.repeats))
    own, size = statistics.median(reads), path.stat().st_size / 1e6
    peer = median_seconds(lambda: polars.read_csv(path), bench.repeats)
    measured = f"gradfit {size / own:.0f} MB/s; polars {size / peer:.0f} MB/s"
    yield Outcome(f"Reading {size:.0f} MB of CSV", measured, peer / own, 1)

    peak, parsed = peak_bytes(bench, *fit), 8 * rows * (columns + 1)
    measured = f"{peak / 1e6:.0f} MB; the parsed numbers {parsed / 1e6:.0f} MB"
    yield Outcome("Peak memory of a fit from CSV", measured, peak / parsed, 1.5, at_most=True)
