"""Times gradfit against its peers on the same arrays, and checks the speed targets.

Run it on an idle machine, with the gradfit package and the peers installed:

    pip install . statsmodels glum celer fereg polars # and torch and cuml, for the GPU cases
    python benches/peers.py [--only fit,cv]

A case whose peers or hardware are missing is reported as not yet measured.
"""

import argparse
import json
import os
import platform
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import asdict
from importlib import metadata
from pathlib import Path

from comparison import (
    cpu_cases,
    drop_in_cases,
    effects_cases,
    gpu_cases,
    inference_cases,
    process_cases,
    sparse_cases,
    wide_cases,
)
from comparison.bench import ROOT, Bench, Outcome, Unavailable

CASES: dict[str, Callable[[Bench], Iterator[Outcome]]] = {
    "pass": cpu_cases.fused_pass,
    "fit": cpu_cases.logistic,
    "messy": cpu_cases.messy,
    "linear": cpu_cases.linear,
    "memory": process_cases.memory,
    "cv": cpu_cases.cross_validation,
    "lasso": cpu_cases.lasso,
    "poisson": cpu_cases.poisson,
    "robust": inference_cases.robust,
    "bootstrap": inference_cases.bootstrap,
    "csv": process_cases.csv,
    "probes": wide_cases.probes,
    "ridges": wide_cases.ridges,
    "lassos": wide_cases.lassos,
    "one-row": wide_cases.one_row,
    "wide-memory": process_cases.wide_memory,
    "text": sparse_cases.text,
    "clicks": sparse_cases.clicks,
    "claims": sparse_cases.claims,
    "nonzeros": sparse_cases.scaling,
    "effects": effects_cases.effects,
    "drop-in": drop_in_cases.defaults,
    "gpu-pass": gpu_cases.fused_pass,
    "gpu-sparse": sparse_cases.gpu_pass,
    "gpu-hessian": gpu_cases.hessian,
    "gpu-resident": gpu_cases.resident,
    "gpu-host": gpu_cases.from_host,
    "gpu-refit": gpu_cases.refit,
    "gpu-probe": gpu_cases.probes,
    "gpu-sgd": gpu_cases.sgd,
    "gpu-bootstrap": inference_cases.gpu_bootstrap,
    "gpu-cv": gpu_cases.cross_validation,
}


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--only", default=",".join(CASES), help=f"gpu, or of: {', '.join(CASES)}")
    parser.add_argument("--repeats", type=int, default=5, help="timings of each fit (default 5)")
    parser.add_argument("--binary", type=Path, help="default: build target/release/gradfit")
    parser.add_argument("--json", type=Path, help="also write the results to this file")
    parser.add_argument("--plot", type=Path, help="draw the races' ratios; needs matplotlib")
    parser.add_argument(
        "--rehearse",
        action="store_true",
        help="check that the cases run, on few rows and any adapter; no target is judged",
    )
    arguments = parser.parse_args()
    on_gpu = ",".join(name for name in CASES if name.startswith("gpu-"))
    arguments.only = (on_gpu if arguments.only == "gpu" else arguments.only).split(",")
    if unknown := set(arguments.only) - set(CASES):
        parser.error(f"no case is called {min(unknown)}; choose among {', '.join(CASES)}")
    if arguments.repeats < 1:
        parser.error("--repeats must be at least 1")
    return arguments


def describe_machine() -> str:
    cpuinfo = Path("/proc/cpuinfo")
    lines = cpuinfo.read_text().splitlines() if cpuinfo.exists() else []
    names = (line.partition(":")[2].strip() for line in lines if line.startswith("model name"))
    installed = {package.name: package.version for package in metadata.distributions()}
    wanted = [
        "gradfit",
        "numpy",
        "scikit-learn",
        "glum",
        "celer",
        "fereg",
        "polars",
        "torch",
        "cuml",
    ]
    versions = ", ".join(f"{name} {installed[name]}" for name in wanted if name in installed)
    return f"{next(names, platform.machine())}, {os.cpu_count()} logical cores; {versions}"


def main() -> None:
    arguments = parse_arguments()
    if arguments.plot:
        # Before the long run, since matplotlib may be missing.
        from comparison import chart
    binary = arguments.binary
    if binary is None:
        subprocess.run(["cargo", "build", "--release"], cwd=ROOT, check=True)
        binary = ROOT / os.environ.get("CARGO_TARGET_DIR", "target") / "release" / "gradfit"
    machine = describe_machine()
    print(machine)

    table: list[str] = []
    results: list[tuple[str, Outcome]] = []
    for name in arguments.only:
        with tempfile.TemporaryDirectory() as folder:
            bench = Bench(binary.resolve(), Path(folder), arguments.repeats, arguments.rehearse)
            try:
                for outcome in CASES[name](bench):
                    table.append(f"| {name} | {outcome.row(judged=not arguments.rehearse)} |")
                    results.append((name, outcome))
                    print(table[-1], flush=True)
            except (Unavailable, ModuleNotFoundError) as reason:
                table.append(f"| {name} | | | | | not yet measured: {reason} |")

    print("\n| Case | Work | Measured | Ratio | Target | Result |\n" + "| --- " * 6 + "|")
    print("\n".join(table))
    if arguments.plot:
        chart.draw([outcome for _, outcome in results], machine, arguments.plot)
    if arguments.json:
        rows = [{"case": name, **asdict(outcome)} for name, outcome in results]
        document = {"machine": machine, "rehearsal": arguments.rehearse, "results": rows}
        arguments.json.write_text(json.dumps(document, indent=2) + "\n")


if __name__ == "__main__":
    main()
