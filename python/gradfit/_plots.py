"""The plots of a formula's fit."""

from collections.abc import Callable
from typing import Any, Literal, TypedDict, Unpack

from . import _native
from ._lazy import is_dask
from ._model_table import Names, table
from ._roles import Roles
from ._table import as_table
from ._warnings import warn


class OtherColumns(TypedDict, total=False):
    """Those of a table that was not fitted, as ``glm`` takes them."""

    weights: str
    weight_kind: Literal["frequency", "precision", "sampling"]
    trials: str


class Plots:
    """A plot is of the fitted rows, unless it gets another table: then name its weights again."""

    _model: _native.Model
    _rows: Any
    _threads: int | None

    def plot_coefficients(self, show: Names = None, *, ratios: bool = False) -> _native.Figure:
        """The coefficients, or the odds or rate ratios, with their 95% intervals."""
        return table(self, show=show, ratios=ratios).plot()

    def plot_effect(
        self, of: str, table: Any = None, *, by: str | None = None, **columns: Unpack[OtherColumns]
    ) -> _native.Figure:
        """The average prediction along a column, with a curve for each level of ``by``."""
        return self._plot("effect", table, columns, (of, by))

    def plot_residuals(self, table: Any = None, **columns: Unpack[OtherColumns]) -> _native.Figure:
        """Pearson's residuals against the predictions."""
        return self._plot("residuals", table, columns)

    def plot_calibration(
        self, table: Any = None, **columns: Unpack[OtherColumns]
    ) -> _native.Figure:
        """The observed mean against the predicted one, in ten groups."""
        return self._plot("calibration", table, columns)

    def plot_lift(self, table: Any = None, **columns: Unpack[OtherColumns]) -> _native.Figure:
        """Both of those means, from the lowest tenth of the predictions to the highest."""
        return self._plot("lift", table, columns)

    def _complete_model(self) -> _native.Model:
        raise NotImplementedError

    def _plot(
        self,
        kind: str,
        table: Any,
        columns: OtherColumns,
        along: tuple[str, str | None] = ("", None),
    ) -> _native.Figure:
        model = self._complete_model() if kind == "effect" else self._model
        return _native.plot_rows(model, kind, along, self._asker(model, table, columns))

    def _asker(
        self, model: _native.Model, table: Any, columns: OtherColumns
    ) -> Callable[[bytes], list[bytes]]:
        """It gives a question to the rows, and returns the answer of each part of them."""
        if unknown := columns.keys() - OtherColumns.__annotations__:
            raise TypeError(f"a plot takes no keyword {min(unknown)!r}")
        if table is None and (self._rows is None or columns):
            why = "to have those columns" if columns else "since a saved fit keeps no rows"
            raise ValueError(f"this plot needs a table, {why}")
        if is_dask(table):
            from ._dask.frames import asker_of

            return asker_of(model, table, Roles(**columns), self._threads)
        if table is not None:
            rows = _native.Scored(model, as_table(table), Roles(**columns), None, self._threads)
        elif isinstance(self._rows, _native.Training):
            rows = self._rows.scored(model, self._threads)
        else:
            spread: Callable[[bytes], list[bytes]] = self._rows.asker(model)
            return spread
        for doubt in rows.warnings:
            warn(doubt)
        return lambda question: [rows.answer(question, self._threads)]
