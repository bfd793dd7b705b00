"""The result of fitting a formula."""

import json
import os
from dataclasses import replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from . import _native
from ._labels import Floats
from ._lazy import is_dask
from ._model_table import Choice, Names, table
from ._plots import Plots
from ._report import Report
from ._settings import Options
from ._table import as_table
from ._uncertainty import matrix_of
from ._warnings import WARNINGS, FitWarning, warn

INTERCEPT = "(Intercept)"


class GlmFit(Plots):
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
        self._options: Options | None = None
        self._later: Options | None = None

    @classmethod
    def of(cls, rows: Any, options: Options, later: Options | None = None) -> Self:
        """Fits the ``rows``. ``later`` has the options of the same fit with standard errors."""
        fit = rows.fit(options)
        result = cls(fit.model)
        result._rows, result._threads, result._later = rows, options.threads, later
        result._options = later or options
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
    def link(self) -> str:
        """The function of the mean that is linear in the terms."""
        return self._model.link

    @property
    def theta(self) -> float | None:
        """A negative binomial's, whether it was estimated or given."""
        return self._model.theta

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
    def ratios(self) -> dict[str, Any]:
        """The exponentials of the coefficients: odds, rate or other ratios, as the link has it."""
        return self._exponentials(
            np.column_stack([self._model.intercepts, self._model.coefficients])
        )

    @cached_property
    def ratio_intervals(self) -> dict[str, Any]:
        """Their lower and upper 95% limit."""
        return self._exponentials(self._inference()[..., 3:])

    @cached_property
    def term_tests(self) -> list[dict[str, Any]]:
        """A test of each term that no other contains. Unless ``glm`` made them, it fits again."""
        return self._answer("term_tests")

    @cached_property
    def marginal_effects(self) -> list[dict[str, Any]]:
        """Each column's average effect on the mean. Unless ``glm`` found them, it fits again."""
        return self._answer("marginal_effects")

    def wald_test(self, hypothesis: str) -> dict[str, Any]:
        """Tests equations in the coefficients' names, such as ``"a = b, 2*c = 1"``, or a term."""
        return dict(json.loads(_native.wald_test(self._complete_model(), hypothesis)))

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
        return self._predict(table, limits=False)

    def predict_interval(self, table: Any) -> Any:
        """The lower and the upper 95% confidence limit of each row's mean, as two columns."""
        self._complete_model()
        return self._predict(table, limits=True)

    def summary(self, show: Names = None, *, show_all: bool = False) -> str:
        """The fit's report as text, as the command line prints it. ``show`` chooses its terms."""
        self._complete()
        if show is None and not show_all:
            return str(self._summary)
        if not isinstance(self._summary, _native.Summary):
            raise ValueError("a pickle keeps only the usual summary; gradfit.table takes show too")
        return self._summary.showing(Choice.of(show, show_all))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes the model file that ``gradfit.load`` and ``gradfit predict`` read."""
        self._complete_model().save(path)

    def __repr__(self) -> str:
        return f"GlmFit({self.formula!r}, family={self.family!r})"

    def _repr_html_(self) -> str:
        if isinstance(self._summary, _native.Summary):
            return self._summary.html()
        return table(self).render("html")

    def __getstate__(self) -> dict[str, Any]:
        self._complete_model()
        kept = {name: value for name, value in vars(self).items() if name.startswith("_")}
        return kept | {"_rows": None, "_options": None, "_later": None}

    def _adopt(self, fit: _native.Fit) -> None:
        outline = json.loads(fit.report)
        self._warn_of(outline["warnings"])
        self._model, self._summary, self._estimates = fit.model, fit.summary, fit.estimates
        self._root, self._replicates = fit.root, fit.replicates
        self._report = Report.of(fit.model, outline, fit)

    def _warn_of(self, warnings: list[dict[str, str]]) -> None:
        told = self._report.outline["warnings"] if self._report else []
        for warning in warnings:
            if warning not in told:
                warn(warning["message"], WARNINGS.get(warning["kind"], FitWarning))

    def _complete_model(self) -> _native.Model:
        """With any standard errors that were put off."""
        if self._later is not None:
            self._adopt(self._rows.fit(self._later))
            self._later = None
        return self._model

    def _complete(self) -> Report:
        self._complete_model()
        return self._fitted()

    def _answer(self, question: str) -> list[dict[str, Any]]:
        outline = self._fitted().outline
        if outline[question] is None:
            if self._options is None:
                raise ValueError(f"a pickle keeps no rows; fit with {question}=True")
            asked: dict[str, Any] = {question: True}
            again = json.loads(self._rows.fit(replace(self._options, **asked)).report)
            self._warn_of(again["warnings"])
            outline = again
        return list(outline[question] or ())

    def _predict(self, table: Any, limits: bool) -> Any:
        if is_dask(table):
            # A worker needs the model alone.
            bare = GlmFit(self._model)
            return table.map_partitions(
                bare._predict, limits, meta=bare._predict(table._meta, limits)
            )
        own, width = as_table(table), 2 if limits else len(self._model.intercepts)
        values = np.empty((0, width))
        if own.rows > 0:
            values, doubts = _native.predict_frame(self._model, own, limits, self._threads)
            for doubt in doubts:
                warn(doubt)
        return values[:, 0] if width == 1 else values

    def _exponentials(self, values: Floats) -> dict[str, Any]:
        if not self._model.has_ratios:
            raise ValueError("this model's coefficients are not logarithms of ratios")
        with np.errstate(over="ignore"):
            return self._by_name(np.exp(values))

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
