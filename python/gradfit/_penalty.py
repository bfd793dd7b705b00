"""The two ways of setting the penalty: as given, or by cross-validation."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np

from . import _native, _settings
from ._estimator import PARAMETERS_DOC, Estimator
from ._folds import with_folds
from ._labels import Floats
from ._rows import Rows
from ._settings import Options, Path
from ._target import Encoding
from ._uncertainty import WEIGHT_KINDS, matrix_of, with_uncertainty

GIVEN_DOC = f"""
    l1, l2 : float, default=0
        The objective is ``weighted_mean(loss) + l2/2 * sum(w**2) + l1 * sum(abs(w))``.
    std_errors : bool or "robust", default=False
        Estimate standard errors, classical or sandwich (HC1). Refused with a penalty.
    covariance : {{"classical", "hc0", "hc1", "hc2", "hc3", "cluster"}}, optional
        Estimate them in this way. ``fit(..., cluster=labels)`` implies "cluster".
    bootstrap : int, optional
        Estimate them, and percentile intervals, from this many replicates of the rows or clusters.
    weight_kind : {{"frequency", "precision", "sampling"}}, default="frequency"
        Whether ``sample_weight`` holds counts of rows, inverse variances, or a survey's weights.\
{PARAMETERS_DOC}
    Attributes
    ----------
    coef_, intercept_, n_iter_, n_features_in_, feature_names_in_
        As in scikit-learn.
    std_errors_, p_values_, intercept_std_error_, intercept_p_value_
        With ``std_errors``: shaped like ``coef_`` and ``intercept_``, NaN where held at 0.
    covariance_matrix_, replicates_
        Their whole covariance, and a row for each replicate. The intercept comes first.
    report_ : dict
        The document of ``gradfit fit --json``.
"""

FIRTH_DOC = """
    firth : bool, default=False
        Add Firth's penalty, which keeps the coefficients finite under separation."""

CHOSEN_DOC = f"""
    cv : int, splitter or iterable of (train, test), default=5
        A number of seeded, stratified folds, or any splits, such as ``TimeSeriesSplit``.
        "leave_one_out" is cheap for a ridge, and scores a linear fit by its mean squared error.
    penalties : int or sequence of float, default=20
        The length of a path that is derived from the data, or the penalties to try.
    l1_ratio : float, default=0
        A penalty ``p`` stands for ``l1 = p * l1_ratio`` and ``l2 = p * (1 - l1_ratio)``.
    metric : str, optional
        "rmse", "mae", "r2", "log_loss", "accuracy", "auc" or "deviance", as the family allows.\
{PARAMETERS_DOC}
    Attributes
    ----------
    coef_, intercept_, n_iter_, n_features_in_, feature_names_in_, report_
        Those of the fit of all the rows at the best penalty.
    penalty_, l1_, l2_ : float
        The best penalty, and its two parts.
    penalties_ : ndarray
        The penalties tried, the strongest first.
    scores_ : ndarray of shape (n_penalties, n_folds)
        The metric, which ``metric_`` names, on each fold.
"""


@dataclass(kw_only=True, repr=False, eq=False)
class GivenPenalty(Estimator):
    l1: float = 0.0
    l2: float = 0.0
    std_errors: bool | Literal["classical", "robust"] = False
    covariance: str | None = None
    bootstrap: int | None = None
    weight_kind: Literal["frequency", "precision", "sampling"] = "frequency"

    @property
    def covariance_matrix_(self) -> Floats:
        """The covariance of each output's intercept and coefficients, in that order."""
        if not hasattr(self, "_root_"):
            raise AttributeError("covariance_matrix_ needs standard errors, and one target")
        std_errors = np.column_stack([self.intercept_std_error_, np.atleast_2d(self.std_errors_)])
        return matrix_of(self._root_, std_errors)

    def _penalties(self, rows: Rows, encoding: Encoding) -> tuple[float, float]:
        return _settings.number("l1", self.l1), _settings.number("l2", self.l2)

    def _solve(self, rows: Rows, encoding: Encoding, options: Options, **_: Any) -> _native.Fit:
        l1, l2 = self._penalties(rows, encoding)
        options = replace(options, l1=l1, l2=l2)
        has_clusters = bool(encoding.cluster_names)
        options = with_uncertainty(
            options, self.std_errors, self.covariance, self.bootstrap, has_clusters
        )
        kind = _settings.one_of("weight_kind", self.weight_kind, *WEIGHT_KINDS)
        encoding = replace(encoding, weight_kind=kind)
        fit = rows.fit(options, encoding)
        if fit.estimates is not None:
            self.intercept_std_error_, self.std_errors_ = self._split(fit.estimates[..., 0])
            self.intercept_p_value_, self.p_values_ = self._split(fit.estimates[..., 2])
        if fit.root is not None:
            self._root_: Floats = fit.root
        if fit.replicates is not None:
            self.replicates_: Floats = fit.replicates
        return fit


@dataclass(kw_only=True, repr=False, eq=False)
class ChosenPenalty(Estimator):
    cv: Any = 5
    penalties: int | Sequence[float] | Floats = 20
    l1_ratio: float = 0.0
    metric: str | None = None

    def _solve(self, rows: Rows, encoding: Encoding, options: Options, **extra: Any) -> _native.Fit:
        length = penalties = None
        if np.ndim(self.penalties) == 0:
            length = _settings.count("penalties, unless a list,", self.penalties)
        else:
            penalties = [_settings.number("a penalty", p) for p in np.asarray(self.penalties)]
        path = Path(
            l1_ratio=_settings.number("l1_ratio", self.l1_ratio),
            length=length,
            penalties=penalties,
            metric=None if self.metric is None else str(self.metric),
        )
        path = with_folds(path, self.cv, rows, encoding, extra["groups"])
        return rows.cross_validate(options, path, encoding)

    def _read_report(self, document: dict[str, Any]) -> dict[str, Any]:
        report: dict[str, Any] = document["fit"]
        self.metric_: str = document["metric"]
        self.penalty_: float = document["best_penalty"]
        self.l1_: float = report["l1"]
        self.l2_: float = report["l2"]
        self.penalties_ = np.array([point["penalty"] for point in document["path"]])
        self.scores_ = np.array([point["scores"] for point in document["path"]], np.float64)
        return report
