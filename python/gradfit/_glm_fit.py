"""The result of fitting a formula."""

import json
import os
from functools import cached_property
from typing import Any, Self

import numpy as np

from . import _native
from ._labels import Floats
from ._lazy import is_dask
from ._report import Report
from ._settings import Options
from ._table import as_table
from ._uncertainty import matrix_of
from ._warnings import WARNINGS, FitWarning, warn

INTERCEPT = "(Intercept)"


class GlmFit:
    """What ``glm`` returns, and what ``load`` makes of a model with a formula.

    Its tables are dicts by R's names, in R's order. Where each class or target has coefficients of
    its own, there is one such dict for each. An aliased term has the coefficient 0, and NaN for
    all else.
    """

    def __init__(self, model: _native.Model) -> None:
        self._model = model
        self._report: Report | None = None
        self._summary: _native.Summary | None = None
        self._estimates: Floats | None = None
        self._root: Floats | None = None
        self._replicates: Floats | None = None
        self._threads: int | None = None
        # For what is worked out after the fit. A pickle leaves them out.
        self._rows: Any = None
        self._later: Options | None = None

    @classmethod
    def of(cls, rows: Any, options: Options, later: Options | None = None) -> Self:
        """Fits the ``rows``. ``later`` has the options of the same fit with standard errors."""
        fit = rows.fit(options)
        result = cls(fit.model)
        result._rows, result._threads, result._later = rows, options.threads, later
        result._adopt(fit)
        return result

    @property
    def formula(self) -> str:
        """As it was written."""
        return str(self._model.formula)

    @property
    def family(self) -> str:
        """As it was given, or as the target decided."""
        return self._model.family

    @property
    def classes(self) -> list[str] | None:
        """The target's labels. A logistic fit models the last."""
        return self._model.classes

    @cached_property
    def coefficients(self) -> dict[str, Any]:
        """In the data's own units."""
        return self._by_name(np.column_stack([self._model.intercepts, self._model.coefficients]))

    @cached_property
    def effects(self) -> dict[str, dict[str, float]]:
        """For each fixed effect, the value of each group, by its label as text.

        The first effect takes the intercept's place, and each later one averages 0.
        ``report["fixed_effects"]`` says whether the rows identify them.
        """
        effects = self._model.effects
        return {name: dict(zip(groups, values, strict=True)) for name, groups, values in effects}

    @cached_property
    def std_errors(self) -> dict[str, Any]:
        """By the fit's covariance."""
        return self._by_name(self._inference()[..., 0])

    @cached_property
    def statistics(self) -> dict[str, Any]:
        """Each coefficient over its standard error: t or z."""
        return self._by_name(self._inference()[..., 1])

    @cached_property
    def p_values(self) -> dict[str, Any]:
        """Two-sided."""
        return self._by_name(self._inference()[..., 2])

    @cached_property
    def intervals(self) -> dict[str, Any]:
        """The lower and the upper 95% limit."""
        return self._by_name(self._inference()[..., 3:])

    @cached_property
    def covariance_matrix(self) -> Floats:
        """With a row and a column for each of ``coefficients``, in their order."""
        std_errors = self._inference()[..., 0]
        if self._root is None:
            raise ValueError("the covariances among several targets are not estimated")
        is_listed = np.ones(std_errors.shape, bool)
        is_listed[:, 0] = self._model.has_intercept
        return matrix_of(self._root[is_listed.ravel()], std_errors[is_listed])

    @cached_property
    def replicates(self) -> dict[str, Any]:
        """Each coefficient's values in a bootstrap: NaN where a replicate does not determine it."""
        if self._replicates is None:
            raise ValueError("this fit has no replicates; bootstrap=999 asks for them")
        return self._by_name(self._replicates.T.reshape(*self._inference().shape[:2], -1))

    @cached_property
    def verdicts(self) -> dict[str, Any]:
        """Each coefficient's certain ``digits``, and any ``marks`` such as "separated"."""
        outline, outputs = self._complete().outline, self._model.output_names
        if outline["verdicts"] is None:
            raise ValueError("verdicts come with standard errors; std_errors=True asks for them")
        first, rest = outline["intercept_verdict"], outline["verdicts"]
        pairs = [(first, rest)] if outputs is None else [(first[k], rest[k]) for k in outputs]
        return self._by_name(np.array([[own, *more.values()] for own, more in pairs], object))

    @property
    def metrics(self) -> dict[str, Any]:
        """The deviance, the log-likelihood and the like, of the rows that were fitted."""
        return dict(self._fitted().outline["metrics"] or {})

    @property
    def rows_used(self) -> int:
        """The rows that have weight, and no missing value."""
        return int(self._fitted().outline["rows_used"])

    @cached_property
    def report(self) -> dict[str, Any]:
        """The document of ``gradfit fit --json``."""
        return self._complete().document()

    def predict(self, table: Any) -> Any:
        """The mean of each row, as an array: for a logistic fit, the last class's probability.

        There is a column for each class or target where they have coefficients of their own. A row
        with a missing value or an unseen level gets NaN, with a warning. For a Dask frame the
        result is lazy.
        """
        if is_dask(table):
            return table.map_partitions(self.predict, meta=self.predict(table._meta))
        own, outputs = as_table(table), len(self._model.intercepts)
        means = np.empty((0, outputs))
        if own.rows > 0:
            means, doubts = _native.predict_frame(self._model, own, self._threads)
            for doubt in doubts:
                warn(doubt)
        return means[:, 0] if outputs == 1 else means

    def summary(self) -> str:
        """The fit's report as text, as the command line prints it."""
        self._complete()
        return str(self._summary)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes the model file that ``gradfit.load`` and ``gradfit predict`` read."""
        self._model.save(path)

    def __repr__(self) -> str:
        return f"GlmFit({self.formula!r}, family={self.family!r})"

    def __getstate__(self) -> dict[str, Any]:
        if self._later is not None:
            self._complete()
        kept = {name: value for name, value in vars(self).items() if name.startswith("_")}
        return kept | {"_rows": None, "_later": None}

    def _adopt(self, fit: _native.Fit) -> None:
        told = self._report.outline["warnings"] if self._report else []
        self._model, self._summary, self._estimates = fit.model, fit.summary, fit.estimates
        self._root, self._replicates = fit.root, fit.replicates
        self._report = Report.of(fit.model, json.loads(fit.report), fit)
        for warning in self._report.outline["warnings"]:
            if warning not in told:
                warn(warning["message"], WARNINGS.get(warning["kind"], FitWarning))

    def _complete(self) -> Report:
        """The report, with any standard errors that were put off."""
        if self._later is not None:
            self._adopt(self._rows.fit(self._later))
            self._later = None
        return self._fitted()

    def _fitted(self) -> Report:
        if self._report is None:
            raise ValueError("a model file holds no report, so a loaded model has none")
        return self._report

    def _inference(self) -> Floats:
        """Outputs x parameters x (standard error, statistic, p-value, low end, high end)."""
        self._complete()
        if self._estimates is None:
            raise ValueError("this fit has no standard errors; std_errors=True asks for them")
        return self._estimates

    def _by_name(self, values: Floats) -> dict[str, Any]:
        first = 0 if self._model.has_intercept else 1
        names = [INTERCEPT, *self._model.feature_names][first:]
        tables = [dict(zip(names, own, strict=True)) for own in values[:, first:].tolist()]
        outputs = self._model.output_names
        return tables[0] if outputs is None else dict(zip(outputs, tables, strict=True))
