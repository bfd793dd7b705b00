#!/usr/bin/env python3
"""Time gradfit and polars on the same numeric CSV, turn about, and report gradfit's peak memory.

benches/read_csv.py target/release/gradfit [--rows N] [--cols N] [--repeats N]
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

# In a process of its own, so that its memory is not inherited by gradfit's.
POLARS = """
import sys, time, polars
wall, cpu = time.perf_counter(), time.process_time()
polars.read_csv(sys.argv[1])
print(time.perf_counter() - wall, time.process_time() - cpu)
"""


def run(command: list[str]) -> tuple[bytes, float, int]:
    """The output, CPU seconds and peak resident bytes of a command."""
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        assert process.stdout is not None
        output = process.stdout.read()
        _, _, usage = os.wait4(process.pid, 0)
    unit = 1 if sys.platform == "darwin" else 1024
    return output, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * unit


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("gradfit")
    parser.add_argument("--rows", type=int, default=200_000)
    parser.add_argument("--cols", type=int, default=128)
    parser.add_argument("--repeats", type=int, default=5)
    args = parser.parse_args()

    ours, theirs, peak = [], [], 0
    with tempfile.TemporaryDirectory() as folder:
        table = Path(folder, "table.csv")
        shape = ["--rows", str(args.rows), "--cols", str(args.cols), "--family", "linear"]
        subprocess.run([args.gradfit, "synth", *shape, "-o", table], check=True)
        megabytes = table.stat().st_size / 1e6
        fit = [args.gradfit, "fit", str(table), "--backend", "cpu", "--json"]
        for _ in range(args.repeats):
            report, _, memory = run(fit)
            # This is refused only once the whole file has been read and checked.
            _, cpu, _ = run([*fit, "--positive", "1"])
            ours.append((json.loads(report)["seconds"]["read"], cpu))
            peak = max(peak, memory)
            times, _, _ = run([sys.executable, "-c", POLARS, str(table)])
            theirs.append(tuple(map(float, times.split())))

    print(f"{args.rows} x {args.cols + 1}, {megabytes:.0f} MB, best of {args.repeats}")
    for name, runs in (("gradfit", ours), ("polars", theirs)):
        wall, cpu = map(min, zip(*runs, strict=True))
        print(f"{name:8} {wall:.2f} s wall ({megabytes / wall:.0f} MB/s), {cpu:.2f} s CPU")
    numbers = 8 * args.rows * (args.cols + 1)
    print(f"peak memory of the whole fit: {peak / numbers:.2f} times the parsed numbers")


if __name__ == "__main__":
    main()
