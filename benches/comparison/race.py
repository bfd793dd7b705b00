"""Timing fits at equal accuracy."""

import math
import statistics
import time
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from .bench import Array, Bench, Finish, Outcome, show_seconds

ACCURACY = 1e-5
# The share by which gradfit's objective may exceed the peer's.
SAME_OBJECTIVE = 1e-8
# A peer runs at the loosest of these tolerances that gives the accuracy.
TOLERANCES = (1e-3, 1e-4, 1e-5, 1e-6, 1e-7, 1e-8, 1e-10)
# Beyond this, one timing says enough.
LONG_SECONDS = 10.0
# A peer is given up once it is this many times slower than an accurate one, and still not accurate.
HOPELESS = 3
# BLAS and OpenMP threads spin for a while after their work, which would slow the next entrant.
SETTLE_SECONDS = 0.3


@dataclass(frozen=True)
class Entrant:
    """`fit` takes a tolerance, and returns the intercept followed by the coefficients."""

    name: str
    fit: Callable[[float], Array]
    tolerances: Sequence[float] = TOLERANCES
    # Runs before each fit, off the clock.
    prepare: Callable[[], object] = lambda: None


def clock(work: Callable[[], Any]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def median_seconds(work: Callable[[], Any], repeats: int) -> float:
    """After one call to warm up."""
    time.sleep(SETTLE_SECONDS)
    work()
    return statistics.median(clock(work) for _ in range(repeats))


class Race:
    """Prints a line for each entrant that it runs."""

    def __init__(self, title: str, error: Callable[[Array], float], repeats: int) -> None:
        self.title, self.error, self.repeats = title, error, repeats
        print(f"\n{title}", flush=True)

    def run(self, entrant: Entrant, accuracy: float = ACCURACY, limit: float = math.inf) -> Finish:
        def once(tolerance: float) -> tuple[float, float]:
            entrant.prepare()
            with warnings.catch_warnings(action="ignore"):
                start = time.perf_counter()
                parameters = entrant.fit(tolerance)
                seconds = time.perf_counter() - start
            return seconds, self.error(parameters)

        time.sleep(SETTLE_SECONDS)
        errors: list[float] = []
        for tolerance in entrant.tolerances:
            seconds, error = once(tolerance)
            errors.append(error)
            # Float32 arithmetic has a floor, which no tolerance gets below.
            stuck = len(errors) > 3 and error == errors[-4]
            # The first fit also pays for imports and for starting workers.
            hopeless = len(errors) > 1 and seconds > limit
            if error <= accuracy or stuck or hopeless:
                break
        times = [seconds]
        if error <= accuracy:
            times = [
                once(tolerance)[0] for _ in range(1 if seconds > LONG_SECONDS else self.repeats)
            ]
        finish = Finish(entrant.name, statistics.median(times), error, error <= accuracy)
        spread = f"{show_seconds(min(times))} to {show_seconds(max(times))}"
        print(
            f"  {entrant.name:50} {show_seconds(finish.seconds):>9}  {spread:22}"
            f"error {error:.0e}  tol {tolerance:g}{'' if finish.accurate else '  (not accurate)'}",
            flush=True,
        )
        return finish

    def fastest(self, entrants: Sequence[Entrant]) -> Finish:
        """The fastest accurate entrant, or the fastest of all if none is accurate."""
        finishes: list[Finish] = []
        for entrant in entrants:
            best = min((one.seconds for one in finishes if one.accurate), default=math.inf)
            try:
                finishes.append(self.run(entrant, limit=HOPELESS * best))
            except np.linalg.LinAlgError as error:
                print(f"  {entrant.name:50} fails: {error}", flush=True)
        return min(finishes, key=lambda finish: (not finish.accurate, finish.seconds))

    def outcome(self, own: Finish, peer: Finish, target: float) -> Outcome:
        ratio = peer.seconds / own.seconds
        measured = f"{own}; {peer}"
        return Outcome(self.title, measured, ratio, target, accurate=own.accurate, peer=peer.name)


def duel(
    bench: Bench,
    title: tuple[str, str],
    fits: tuple[Callable[[], Any], Callable[[], Any]],
    objective: Callable[[Any], float],
    target: float,
    slack: float = SAME_OBJECTIVE,
) -> Outcome:
    """For problems that are too large for an independent optimum.

    `title` is the work and the peer. Of the `fits`, gradfit's comes first.
    """
    work, name = title
    with warnings.catch_warnings(action="ignore"):
        excess = float(objective(fits[0]()) / objective(fits[1]()) - 1)
        own, peer = (median_seconds(fit, bench.repeats) for fit in fits)
    measured = f"gradfit {show_seconds(own)}, objective {excess:+.0e}; {name} {show_seconds(peer)}"
    return Outcome(work, measured, peer / own, target, accurate=excess <= slack, peer=name)
