"""Giving a call to every partition, where it lies."""

import asyncio
import concurrent.futures
import itertools
import time
import warnings
from collections import Counter
from collections.abc import Callable, Collection, Sequence
from functools import partial
from typing import Any

import dask
from dask.core import flatten
from distributed import Client, Future, futures_of, wait
from distributed.comm import get_address_host

from .partition import Block, answer

# How long a call may take before the driver looks for dead workers.
PATIENCE_SECONDS = 0.5
LONG_CALL_BYTES = 1 << 16

Exchange = Callable[[bytes], list[bytes]]
Build = Callable[..., Block]
"""From a block's index and its part of each column, and the worker's ``turn``."""


def exchange_with(
    client: Client | None, columns: Sequence[Any], build: Build, threads: int | None
) -> Exchange:
    """Each column is a persisted collection, a list with an item for each block, or ``None``."""
    count = columns[0].npartitions
    columns = [[None] * count if own is None else own for own in columns]
    if client is None:
        return ThisProcess(columns, build, threads)
    return Workers(client, columns, build, threads)


class ThisProcess:
    """Without a client, the blocks are computed into memory and take turns."""

    def __init__(self, columns: Sequence[Any], build: Build, threads: int | None) -> None:
        blocks = [own if isinstance(own, list) else computed(own) for own in columns]
        self.partitions = [build(i, *block) for i, block in enumerate(zip(*blocks, strict=True))]
        self.threads = threads

    def __call__(self, call: bytes) -> list[bytes]:
        return [answer(partition, call, self.threads) for partition in self.partitions]


class Workers:
    """Each partition lives on the worker that holds its block of X.

    Its tasks are pinned there, or else an idle worker would steal them and fetch the rows. When a
    worker dies Dask recomputes its blocks elsewhere, and the partitions follow them.
    """

    def __init__(
        self, client: Client, columns: Sequence[Any], build: Build, threads: int | None
    ) -> None:
        self.client, self.build, self.threads = client, build, threads
        blocks = [own if isinstance(own, list) else futures(own) for own in columns]
        self.blocks = list(zip(*blocks, strict=True))
        self.homes: dict[int, str] = {}
        self.partitions: dict[int, Future[Block]] = {}
        self.shares: dict[str, int] = {}
        self.turns: dict[str, int] = {}
        self.settle()

    def __call__(self, call: bytes) -> list[bytes]:
        while (answers := self.attempt(call)) is None:
            self.settle()
        return answers

    def attempt(self, call: bytes) -> list[bytes] | None:
        """The answers, or None if a partition has lost its worker."""
        shared = self.share(call)
        tasks = [
            self.submit(home, answer, self.partitions[i], shared, self.threads or self.shares[home])
            for i, home in sorted(self.homes.items())
        ]
        # A task that is pinned to a dead worker would wait for ever, and `gather` with it.
        answers = asyncio.run_coroutine_threadsafe(
            self.gather(tasks), self.client.loop.asyncio_loop
        )
        try:
            while not concurrent.futures.wait([answers], PATIENCE_SECONDS).done:
                if not set(self.homes.values()) <= set(self.client.nthreads()):
                    return None
            return answers.result()
        finally:
            if not answers.done():
                self.client.cancel(tasks)

    def share(self, call: bytes) -> Any:
        """A long call passes through the scheduler once, and workers copy it from each other."""
        if len(call) < LONG_CALL_BYTES:
            return call
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            return self.submit(min(self.homes.values()), bytes, call)

    async def gather(self, tasks: list[Any]) -> list[bytes]:
        return list(await self.client.gather(tasks, asynchronous=True))

    def settle(self) -> None:
        """Builds each partition that has no live worker, beside its block of X."""
        while True:
            alive = self.client.nthreads()
            self.homes = {i: home for i, home in self.homes.items() if home in alive}
            homeless = {i: block for i, block in enumerate(self.blocks) if i not in self.homes}
            if not homeless:
                break
            features = [block[0] for block in homeless.values()]
            wait(features)
            holders = self.client.who_has(features)
            # A worker may have joined during the wait.
            alive = self.client.nthreads()
            self.turns = take_turns(alive, self.turns)
            for index, block in homeless.items():
                if block[0].status not in ("finished", "pending", "lost"):
                    block[0].result()  # Raises the reason why it cannot be computed.
                if candidates := alive.keys() & holders.get(block[0].key, ()):
                    home = self.homes[index] = min(candidates)
                    self.partitions[index] = self.submit(
                        home, partial(self.build, turn=self.turns[home]), index, *block
                    )
            if len(self.homes) < len(self.blocks):
                time.sleep(0.05)
        # A worker's partitions run side by side, so they share its threads.
        load = Counter(self.homes.values())
        self.shares = {home: max(1, alive[home] // count) for home, count in load.items()}

    def submit(self, home: str, function: Any, *arguments: Any) -> Any:
        return self.client.submit(function, *arguments, workers=[home], pure=False)


def take_turns(workers: Collection[str], earlier: dict[str, int]) -> dict[str, int]:
    """Numbers each host's workers from 0. One keeps its number, and a new one fills a gap."""
    turns = {worker: earlier[worker] for worker in workers if worker in earlier}
    for worker in sorted(set(workers) - set(turns)):
        host = get_address_host(worker)
        taken = {turn for other, turn in turns.items() if get_address_host(other) == host}
        turns[worker] = next(turn for turn in itertools.count() if turn not in taken)
    return turns


def futures(persisted: Any) -> list[Any]:
    """The blocks of a persisted collection, in order."""
    # A frame's keys are aliases of its futures', and share only their places.
    by_place = {future.key[1:]: future for future in futures_of(persisted)}
    return [by_place[key[1:]] for key in flatten(persisted.__dask_keys__())]


def computed(persisted: Any) -> list[Any]:
    """Likewise without a client."""
    blocks = persisted.to_delayed()
    return list(dask.compute(*getattr(blocks, "flat", blocks)))
