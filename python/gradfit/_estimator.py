"""What every estimator does: fit, warn, predict, report and save."""

import json
import os
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, is_classifier
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from . import _native, _settings
from ._clusters import Clusters
from ._dataset import Dataset, as_dataset, as_matrix
from ._frames import as_frame, numbered_labels
from ._gaps import without_gaps
from ._labels import Floats
from ._lazy import is_dask, shuffles, together
from ._offsets import check_terms, saved_terms, total_offset
from ._per_column import Values, per_column
from ._predict import Link, Predictor
from ._report import Report
from ._rows import LocalRows, Rows
from ._schema import Schema, learnt_of_columns, with_keys
from ._settings import Backend, Missing, Options, Placement, Solver
from ._target import Columns, Encoding, refuse_masked, target_names
from ._times import in_unit, unit_of
from ._warnings import WARNINGS, FitWarning, warn

FITTED = ("_model", "_report")
# Up to this many rows, handing them to other threads takes longer than predicting them.
FEW_ROWS = 16

PARAMETERS_DOC = """
    link : {"identity", "log", "inverse", "sqrt", "logit", "probit", "cloglog"}, optional
        The function of the mean that is linear in the columns. By default, the family's own.
    fit_intercept : bool, default=True
        Whether to fit an intercept, which is never penalised.
    standardize : bool, default=False
        Penalise the coefficients of z-scored columns. ``coef_`` stays in the data's own units.
    penalty_factors : float, array or dict, optional
        What each column's penalty is multiplied by: one number for all, one for each, or some by
        name. The default is 1, and 0 exempts a column.
    lower_bounds, upper_bounds : float, array or dict, optional
        Limits of ``coef_``, given likewise. ``lower_bounds=0`` allows no negative coefficient.
    missing : {"drop", "impute", "error"}, default="drop"
        What a fit does with a table's row that has a missing value. "impute" takes the column's
        mean, or a level of its own, in new rows too. NaN in an array is always an error.
    solver : {"auto", "newton", "lbfgs", "gd", "sgd"}, default="auto"
        "auto" is the fastest way to the optimum.
    tol : float, default=1e-6
        The error allowed in the coefficients of z-scored columns, relative to the largest or 1.
    max_iter : int, optional
        The most iterations, which are epochs for "sgd".
    learning_rate : float, optional
        A constant rate for "gd" and "sgd". By default a safe one is chosen.
    batch_size : int, optional
        The rows in each step of "sgd".
    random_state : int, RandomState or Generator, optional
        Seeds the order of "sgd" and the folds. None is 0.
    backend : {"auto", "cpu", "gpu"}, default="auto"
        "auto" takes the faster, and never a software adapter.
    device : int or str, optional
        The adapter to use: its index in ``gradfit.devices()``, or a part of its name.
    gpu_memory : int, optional
        The most bytes of device memory to use. Larger data stream through.
    n_jobs : int, optional
        CPU threads; by default one a core. The result does not depend on it.
    verify : bool, default=True
        Check and correct a GPU's result in float64.
    train_metrics : bool, default=False
        Score the training rows for ``summary()`` and ``report_``, at the cost of one more pass.
"""


@dataclass(kw_only=True, repr=False, eq=False)
class Estimator(BaseEstimator):
    """A public estimator joins one family with one way of setting the penalty."""

    link: str | None = None
    fit_intercept: bool = True
    standardize: bool = False
    penalty_factors: Values = None
    lower_bounds: Values = None
    upper_bounds: Values = None
    missing: Missing = "drop"
    solver: Solver = "auto"
    tol: float = 1e-6
    max_iter: int | None = None
    learning_rate: float | None = None
    batch_size: int | None = None
    random_state: int | np.random.RandomState | np.random.Generator | None = None
    backend: Backend = "auto"
    device: int | str | None = None
    gpu_memory: int | None = None
    n_jobs: int | None = None
    verify: bool = True
    train_metrics: bool = False

    _family: ClassVar[str]
    _takes_several_targets: ClassVar[bool] = False
    # With metadata routing, a search then hands these to each fit and each score.
    __metadata_request__fit: ClassVar = {"offset": True}
    __metadata_request__score: ClassVar = {"offset": True}
    __metadata_request__predict: ClassVar = {"offset": True}

    def summary(self) -> str:
        """The fit's report as text, as the command line prints it."""
        check_is_fitted(self)
        if self._summary is None:
            raise ValueError("a model file holds no report, so a loaded model has no summary")
        return str(self._summary)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes the model file that ``gradfit.load`` and ``gradfit predict`` read."""
        check_is_fitted(self)
        if not np.array_equal(self._parameters(), self._parameters_of(self._model)):
            raise ValueError("coef_ or intercept_ was changed, so this is not the fitted model")
        self._model.save(path)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_model")

    @cached_property
    def report_(self) -> dict[str, Any]:
        """The document of ``gradfit fit --json``."""
        return self._report.document()

    def __getstate__(self) -> dict[str, Any]:
        """Leaves out what the model implies, so that the coefficients are pickled once."""
        state = dict(super().__getstate__())
        if "_report" in state:
            state.pop("report_", None)
            for name, implied in self._implied().items():
                if name in state and is_same(state[name], implied):
                    del state[name]
                    state["_left_out"] = [*state.get("_left_out", ()), name]
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        if left_out := self.__dict__.pop("_left_out", None):
            implied = self._implied()
            self.__dict__.update({name: implied[name] for name in left_out})

    def _implied(self) -> dict[str, Any]:
        names = np.array(self._model.feature_names, object)
        return {
            "coef_": self._split(self._parameters_of(self._model))[1],
            "feature_names_in_": names,
        }

    def _outline(self) -> dict[str, Any]:
        """The report without its tables. A loaded model has none, an early pickle all of it."""
        return self._report.outline if hasattr(self, "_report") else vars(self).get("report_", {})

    def _complete_model(self) -> _native.Model:
        check_is_fitted(self)
        return self._model

    def _require_fit(self) -> None:
        # scikit-learn's check takes longer than predicting a row.
        if not hasattr(self, "_model"):
            check_is_fitted(self)

    def _fit(
        self, X: Any, y: Any, weights: Any, offset: Any, exposure: Any = None, **extra: Any
    ) -> Self:
        # A fit that fails must not leave old coefficients beside new column names.
        for name in [name for name in vars(self) if name.endswith("_") or name in FITTED]:
            delattr(self, name)
        if y is None:
            raise ValueError(
                f"{type(self).__name__} requires y to be passed, but the target y is None"
            )
        clusters = Clusters.of(extra.pop("cluster", None))
        others = [*extra.values(), *clusters.columns]
        X, y, weights, offset, exposure, *more = together(
            *map(as_frame, (X, y, weights, offset, exposure)), *others, always=True
        )
        extra = dict(zip(extra, more[: len(extra)], strict=True))
        clusters = replace(clusters, columns=more[len(extra) :])
        name, several = target_name(y), target_names(y)
        if several and not self._takes_several_targets:
            raise ValueError(
                f"y should be a 1d array, got {len(several)} columns; only LinearRegression takes "
                "several targets"
            )
        times = {"offset": offset, "exposure": exposure} | (
            {} if is_classifier(self) else {name: y}
        )
        units = {key: unit for key, values in times.items() if (unit := unit_of(values))}
        missing = _settings.one_of("missing", self.missing, "drop", "impute", "error")
        if isinstance(X, Dataset) and missing == "impute":
            raise ValueError('missing="impute" needs the table itself, not a Dataset')
        missing = missing if hasattr(X, "columns") else "error"
        schema = Schema.learn(X, missing == "impute") if is_dask(X) else None
        features = X if schema is None else schema.apply(X)
        names = schema.feature_names() if schema and hasattr(X, "columns") else None
        if not is_dask(X):
            features = as_dataset(X, self._placement(), missing == "impute")
        target = y if is_classifier(self) else in_unit(name, y, units.get(name))
        offsets = total_offset(offset, exposure, units)

        def gather(weights: Any) -> Rows:
            rows = self._gather(features, target, weights, offsets, names)
            if clusters.columns:
                rows.add_clusters(clusters)
            return rows

        def solve(rows: Rows) -> _native.Fit:
            encoding = self._encoding(rows, name)
            encoding = replace(encoding, several=several, cluster_names=tuple(clusters.names))
            return self._solve(rows, encoding, self._options(encoding.family), **extra)

        rows = gather(weights)
        header = X._meta if schema and hasattr(X, "columns") else rows.header
        schema = rows.data._schema if isinstance(rows, LocalRows) else schema
        if isinstance(header, np.ndarray):
            # It has no names, and scikit-learn's search for them is slow.
            self.n_features_in_ = header.shape[1]
        else:
            validate_data(self, header, y, skip_check_array=True)
        self._labels = numbered_labels(header)
        try:
            fit = solve(rows)
        except (ValueError, TypeError):
            # A fit's first pass finds any gap, so complete rows need no search of their own.
            if missing == "error":
                raise
            if (weights := without_gaps(X, y, name, weights, missing == "impute")) is None:
                raise
            fit = solve(gather(weights))

        report = self._read_report(json.loads(fit.report))
        self.n_iter_: int = report["iterations"]
        learnt = saved_terms(offset, exposure) | learnt_of_columns(header, schema, units)
        model = with_keys(fit.model, learnt)
        self._report: Report = Report.of(model, report, fit)
        self._adopt(model, fit.summary)
        for warning in report["warnings"]:
            category = WARNINGS.get(warning["kind"], FitWarning)
            warn(warning["message"], category)
        return self

    def _placement(self) -> Placement:
        return Placement(self.backend, self.device, self.gpu_memory)

    def _gather(self, X: Any, y: Any, weights: Any, offsets: Any, names: list[str] | None) -> Rows:
        placement = self._placement()
        if is_dask(X):
            from ._dask.rows import DaskRows

            return DaskRows(X, y, weights, offsets, placement, names)
        data, threads = as_dataset(X, placement), _settings.threads(self.n_jobs)
        return LocalRows(data, Columns.checked(len(data), y, weights, offsets, threads))

    def _options(self, family: str) -> Options:
        rate = self.learning_rate
        return Options(
            family=family,
            link=None if self.link is None else str(self.link),
            intercept=_settings.flag("fit_intercept", self.fit_intercept),
            standardize=_settings.flag("standardize", self.standardize),
            penalty_factors=per_column("penalty_factors", self.penalty_factors),
            lower_bounds=per_column("lower_bounds", self.lower_bounds),
            upper_bounds=per_column("upper_bounds", self.upper_bounds),
            solver=str(self.solver),
            learning_rate=None if rate is None else _settings.number("learning_rate", rate),
            batch_size=_settings.optional_count("batch_size", self.batch_size),
            seed=_settings.seed(self.random_state),
            max_iter=_settings.optional_count("max_iter", self.max_iter),
            tol=_settings.number("tol", self.tol),
            verify=_settings.flag("verify", self.verify),
            metrics=_settings.flag("train_metrics", self.train_metrics),
            threads=_settings.threads(self.n_jobs),
        )

    def _encoding(self, rows: Rows, name: str) -> Encoding:
        return Encoding(self._family, name)

    def _solve(self, rows: Rows, encoding: Encoding, options: Options, **extra: Any) -> _native.Fit:
        raise NotImplementedError

    def _read_report(self, document: dict[str, Any]) -> dict[str, Any]:
        """Sets the attributes that the document gives, and returns the report of the fit."""
        return document

    def _adopt(self, model: _native.Model, summary: _native.Summary | None) -> None:
        self.intercept_: Any
        self.coef_: Floats
        self.intercept_, self.coef_ = self._split(self._parameters_of(model))
        self._model, self._summary = model, summary

    def _split(self, parameters: Floats) -> tuple[Any, Floats]:
        """The intercept and the coefficients, in scikit-learn's shapes."""
        if len(parameters) > 1:
            return parameters[:, 0].copy(), parameters[:, 1:].copy()
        return float(parameters[0, 0]), parameters[0, 1:].copy()

    def _parameters_of(self, model: _native.Model) -> Floats:
        return np.column_stack([model.intercepts, model.coefficients])

    def _parameters(self) -> Floats:
        coefficients = np.atleast_2d(self.coef_)
        intercepts = np.broadcast_to(self.intercept_, len(coefficients))
        return np.column_stack([intercepts, coefficients]).astype(np.float64)

    def _predict(self, X: Any, offset: Any, link: Link, exposure: Any = None) -> NDArray[Any]:
        self._require_fit()
        if offset is None and exposure is None and (eta := self._of_few_rows(X)) is not None:
            return link(eta)
        if shuffles(X):
            message = (
                "Dask gives the rows of X in another order each time, so the predictions cannot "
                "be paired with its other columns; persist() the frame first"
            )
            warn(message)
        X, offset, exposure = together(*map(as_frame, (X, offset, exposure)))
        check_terms(self._model, offset, exposure)
        schema = Schema.of(self._model)
        offset = self._signed(total_offset(offset, exposure, schema.units if schema else {}))
        predictor = Predictor(self._parameters(), link, _settings.threads(self.n_jobs))
        if isinstance(X, Dataset):
            labels = numbered_labels(X._header)
            if X._schema == schema and labels == getattr(self, "_labels", labels):
                validate_data(self, X._header, reset=False, skip_check_array=True)
                return predictor.of_dataset(X, offset)
            matrix = as_matrix(self._features(X._header, schema))
            return predictor(matrix if X._view is None else matrix[X._view.rows], offset)
        if is_dask(X):
            from ._dask import blocks

            lazy: NDArray[Any] = blocks.predict(predictor, self._features(X, schema), offset)
            return lazy
        return predictor(as_matrix(self._features(X, schema), least_rows=1), offset)

    def _of_few_rows(self, X: Any) -> Floats | None:
        """The linear predictors, unless the rows are many or need any check or conversion."""
        is_ready = (
            type(X) is np.ndarray
            and X.shape[1:] == (self.n_features_in_,)
            and 0 < len(X) <= FEW_ROWS
            and X.dtype.kind in "fiub"
            and not hasattr(self, "feature_names_in_")
            and self._model.is_plain
            and not self._model.uses_offset
        )
        coefficients = np.atleast_2d(self.coef_)
        if not is_ready or coefficients.shape[1] != X.shape[1]:
            return None
        with np.errstate(all="ignore"):
            eta: Floats = np.dot(X.astype(np.float64), coefficients.T) + self.intercept_
        # BLAS may pass over a column whose coefficient is 0, and so over its NaN.
        return eta if np.isfinite(eta).all() and np.isfinite(X).all() else None

    def _signed(self, offset: Any) -> Any:
        """An offset, as it is added to the scores of ``coef_``."""
        return offset

    def _features(self, X: Any, schema: Schema | None) -> Any:
        """New rows, checked and encoded as those of the fit were."""
        fitted, labels = getattr(self, "_labels", None), numbered_labels(X)
        if fitted and labels and fitted != labels and set(fitted) == set(labels):
            X = X[fitted]
        elif fitted and labels and fitted != labels:
            message = "X's columns have other numbers than those of the fit, and are taken in order"
            warn(message)
        is_loaded = not self._outline()
        if schema and is_loaded and schema.has_labels:
            # A loaded model takes its columns as they were, or else its features.
            if set(schema.names) <= set(getattr(X, "columns", ())):
                return schema.apply(X[schema.names])
            schema = schema.of_features()
        if is_dask(X):
            from ._dask import blocks

            header = blocks.header(X)
        elif hasattr(X, "columns"):
            header = X
        else:
            refuse_masked("X", X)
            schema = schema or Schema.plain(X)
            header = X = as_matrix(X, least_rows=1) if schema is None else np.asarray(X)
        validate_data(self, header, reset=False, skip_check_array=True)
        schema = schema or Schema.plain(X)
        return X if schema is None else schema.apply(X)

    def _scored(self, X: Any, y: Any, weights: Any, *terms: Any) -> list[Any]:
        """The arguments of ``score``, paired and in the units of the fit."""
        check_is_fitted(self)
        X, y, weights, *rest = together(*map(as_frame, (X, y, weights, *terms)))
        # scikit-learn's metrics would compute these too, and lose any mask.
        y, weights = (values.compute() if is_dask(values) else values for values in (y, weights))
        refuse_masked("sample_weight", weights)
        refuse_masked("y", y, weights)
        schema = Schema.of(self._model)
        if not is_classifier(self):
            y = in_unit("y", y, schema.units.get(self._model.target) if schema else None)
        return [X, y, weights, *rest]


def is_same(value: Any, array: NDArray[Any]) -> bool:
    return type(value) is np.ndarray and value.dtype == array.dtype and np.array_equal(value, array)


def target_name(y: Any) -> str:
    """The name of a series. A Dask array has a name too, but that is a hash."""
    name = None if hasattr(y, "chunks") else getattr(y, "name", None)
    return name if isinstance(name, str) and name else "y"
