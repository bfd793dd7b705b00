"""Fixed effects of workers, firms and years, against fereg."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

import gradfit

from .bench import Bench, Outcome
from .race import duel

YEARS = 10
WORKERS_PER_FIRM = 23
COLUMNS = ["x1", "x2", "x3", "x4", "x5"]
FORMULA = f"y ~ {' + '.join(COLUMNS)} | worker + firm + year"
SAME_SLOPE = 1e-5


def careers(workers: int, family: str, is_local: bool) -> pd.DataFrame:
    """A local worker moves only to the next firm of a ring, so few paths link distant firms."""
    rng, firms = np.random.default_rng(0), max(workers // WORKERS_PER_FIRM, YEARS)
    rows = np.arange(workers * YEARS)
    keys = {
        "worker": rows // YEARS,
        "firm": rows % firms if is_local else rng.integers(firms, size=len(rows)),
        "year": rows % YEARS,
    }
    x = rng.normal(size=(len(rows), len(COLUMNS)))
    effects = sum(rng.normal(size=own.max() + 1)[own] for own in keys.values())
    eta = x @ np.linspace(1, 0.2, len(COLUMNS)) + effects
    y = rng.poisson(np.exp(0.4 * eta)) if family == "poisson" else rng.normal(eta)
    return pd.DataFrame(x, columns=COLUMNS).assign(y=y.astype(float), **keys)


def own_slope(table: pd.DataFrame, family: str) -> Any:
    return gradfit.glm(FORMULA, table, family=family, cluster=["firm"]).coefficients["x1"]


def peer_slope(table: pd.DataFrame, family: str) -> Any:
    import fereg

    fit = fereg.fepois if family == "poisson" else fereg.feols
    return fit(FORMULA, table, vcov={"CRV1": "firm"}).coef()["x1"]


def gap(right: float, found: float) -> float:
    return 1 + abs(found / right - 1)


def effects(bench: Bench) -> Iterator[Outcome]:
    for family, is_local in [("linear", False), ("linear", True), ("poisson", False)]:
        table = careers(bench.rows(1_000_000) // YEARS, family, is_local)
        own, peer = partial(own_slope, table, family), partial(peer_slope, table, family)
        links = "badly" if is_local else "well"
        work = f"Three fixed effects, {family}, {links} connected", "fereg"
        yield duel(bench, work, (own, peer), partial(gap, peer()), 1.2, SAME_SLOPE)
