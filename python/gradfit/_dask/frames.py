"""The rows of a formula, as the partitions of a Dask frame."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from .. import _native
from .._column import Column
from .._devices import device_choice
from .._lazy import is_lazy_frame
from .._roles import Roles
from .._settings import Options, Placement
from .._table import Table, as_table
from .partition import Block
from .rows import current_client
from .workers import Exchange, exchange_with


class TableOfLabels(Table):
    """Whether text is a quantity or a set of labels is not for one partition to decide."""

    def column(self, place: int) -> Column:
        column = super().column(place)
        return replace(column, kind="categories") if column.kind == "text" else column


@dataclass(frozen=True)
class Task:
    """What the partitions have in common."""

    roles: Roles
    placement: Placement
    threads: int | None
    learnt: str | None = None
    """Until that is known, a partition answers questions about its columns."""
    model: _native.Model | None = None
    """Once there is one, it answers questions about that."""

    def exchange(self, frame: Any, client: Any) -> Exchange:
        return exchange_with(client, [frame], partial(FramePartition, self), self.threads)


@dataclass
class FramePartition(Block):
    task: Task
    index: int
    frame: Any
    turn: int = 0
    whole = "the frame"

    def open(self) -> Any:
        task, table = self.task, TableOfLabels(**vars(as_table(self.frame)))
        if task.model is not None:
            return _native.Scored(task.model, table, task.roles, task.learnt, task.threads)
        if task.learnt is None:
            return _native.Share(table, task.roles, task.threads)
        device = device_choice(task.placement, self.turn)
        return _native.frame_partition(
            table, task.roles, task.learnt, device, self.index, task.threads
        )


class FrameRows:
    """As the native ``Training`` is for a table in memory."""

    def __init__(self, frame: Any, roles: Roles, placement: Placement, threads: int | None) -> None:
        self.client = current_client()
        self.frame, rows = filled_partitions(frame, self.client)
        self.task = Task(roles, placement, threads)
        self.header = _native.Header(as_table(self.first_row()), roles, self.exchange())
        self.task = replace(self.task, learnt=self.header.learnt)
        self.family, self.shape = self.header.family, (rows, self.header.features)

    def fit(self, options: Options) -> _native.Fit:
        return self.header.fit(options, self.exchange(), self.asker)

    def exchange(self) -> Exchange:
        return self.task.exchange(self.frame, self.client)

    def asker(self, model: _native.Model) -> Exchange:
        return replace(self.task, model=model).exchange(self.frame, self.client)

    def first_row(self) -> Any:
        """It declares the columns' types, and so has the categories of every partition."""
        row = self.frame.head(1, compute=False).compute(scheduler=self.client)
        for name in row.select_dtypes("category"):
            if not self.frame[name].cat.known:
                found = self.frame[name].cat.as_known().cat.categories
                if not found.equals(row[name].cat.categories):
                    row[name] = row[name].cat.set_categories(found.sort_values())
        return row


def asker_of(model: _native.Model, frame: Any, roles: Roles, threads: int | None) -> Exchange:
    """Of rows that are new to the model."""
    client = current_client()
    task = Task(roles, Placement("cpu"), threads, model=model)
    return task.exchange(filled_partitions(frame, client)[0], client)


def filled_partitions(frame: Any, client: Any) -> tuple[Any, int]:
    """Those that have rows, persisted, and the number of the rows."""
    if not is_lazy_frame(frame) or frame.ndim != 2:
        raise TypeError("a Dask table must be a DataFrame, whose columns have names")
    frame = frame.persist(scheduler=client)
    lengths = frame.map_partitions(len).compute(scheduler=client).to_numpy()
    if not lengths.any():
        raise ValueError("the table: there are no rows")
    filled = frame.partitions[lengths.nonzero()[0].tolist()]
    return filled.persist(scheduler=client), int(lengths.sum())
