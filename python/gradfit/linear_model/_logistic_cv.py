"""Choosing ``C`` and the lasso's share by any scorer. The folds share each read of the rows."""

import copy
import inspect
from dataclasses import KW_ONLY
from numbers import Integral
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.metrics import get_scorer
from sklearn.utils.metadata_routing import UNUSED

from .._labels import Floats
from .._settings import Backend
from .._warnings import warn
from . import _input
from ._base import best_classes, estimator
from ._logistic import LogisticModel, LogisticRegression
from ._logistic_penalty import check_solver, named_penalty, warn_of_unused
from ._rules import NONE, SCORER, Rule, among, listed_numbers
from ._search import Search, is_routing, of_rows

CHANGES_OF_DEFAULTS = {
    "l1_ratios": "The default value for l1_ratios will change from None to (0.0,) in 1.10",
    "scoring": "The default value of the parameter 'scoring' will change to 'neg_log_loss' in 1.11",
    "use_legacy_attributes": "The default value of use_legacy_attributes will change from True to "
    "False in 1.10",
}


def is_unset(value: Any) -> bool:
    return isinstance(value, str) and value == "warn"


@estimator
class LogisticRegressionCV(LogisticModel, Search):
    """As ``sklearn.linear_model.LogisticRegressionCV``, on a ``backend`` and ``device``."""

    _: KW_ONLY
    Cs: Any = 10
    l1_ratios: Any = "warn"
    fit_intercept: bool = True
    cv: Any = None
    dual: bool = False
    penalty: str = "deprecated"
    scoring: Any = "warn"
    solver: str = "lbfgs"
    tol: float = 1e-4
    max_iter: int = 100
    class_weight: Any = None
    n_jobs: int | None = None
    verbose: int = 0
    refit: bool = True
    intercept_scaling: float = 1.0
    random_state: Any = None
    use_legacy_attributes: bool | str = "warn"
    backend: Backend = "auto"
    device: int | str | None = None

    _rules: ClassVar[dict[str, Rule]] = LogisticModel._rules | {
        "penalty": among("l1", "l2", "elasticnet", "deprecated"),
        "scoring": NONE | among("warn") | SCORER,
    }
    # The scorer says whether it wants them.
    __metadata_request__score: ClassVar = {"sample_weight": UNUSED}

    def fit(self, X: Any, y: Any, sample_weight: Any = None, **params: Any) -> Self:
        """Chooses ``C_`` and ``l1_ratio_``. ``params`` go to the splitter and the scorer."""
        X = self._training_rows(X)
        weights = _input.weights(sample_weight, X)
        metadata = self._route("fit", weights, params)
        for name, change in CHANGES_OF_DEFAULTS.items():
            if is_unset(getattr(self, name)):
                warn(f"{change} of scikit-learn. Set it to silence this warning.", FutureWarning)
        ratios, Cs = self._grid()
        y, codes = self._labels(X, y)
        problem, splits = self._problem(X, y, codes, weights), self._splits(X, y, metadata)

        limits: dict[str, Any] = {"tol": self.tol, "max_iter": self.max_iter, "are_of_sums": True}
        fits = [problem.solve_folds(codes, splits, 1 / Cs, ratio, **limits) for ratio in ratios]
        # Each begins with splits x Cs x ratios.
        paths, iterations = (np.stack(part, axis=2) for part in zip(*fits, strict=True))
        paths = self._as_reported(paths, is_penalised=True)
        scores = np.array(
            [
                self._scores(path, X[test], y[test], of_rows(metadata.for_scorer, test, len(y)))
                for path, (_, test) in zip(paths, splits, strict=True)
            ]
        )

        totals = scores.sum(axis=0, keepdims=True) if self.refit else scores
        totals = np.where(np.isnan(totals), -np.inf, totals).reshape(len(totals), -1)
        at_C, at_ratio = np.unravel_index(totals.argmax(axis=1), scores.shape[1:])
        C, ratio = float(Cs[at_C].mean()), float(ratios[at_ratio].mean())
        parameters = paths[np.arange(len(splits)), at_C, at_ratio].mean(axis=0)
        if self.refit:
            parameters, _ = self._solve(problem, codes, C, ratio, start=parameters)
        self._adopt_classes(parameters)
        self.Cs_ = Cs
        self._describe_search(C, ratio, paths, scores, iterations.astype(np.int32))
        return self

    def score(self, X: Any, y: Any, sample_weight: Any = None, **score_params: Any) -> Any:
        """The score that ``scoring`` names, or else the accuracy."""
        metadata = self._route("score", sample_weight, score_params).for_scorer
        if sample_weight is not None and not is_routing():
            metadata["sample_weight"] = sample_weight
        return self._scorer()(self, X, y, **metadata)

    def _grid(self) -> tuple[Floats, Floats]:
        """The lasso's shares, and the values of ``C``."""
        if is_unset(self.l1_ratios) and self.penalty == "deprecated":
            fixed: float | None = 0.0
        else:
            fixed = named_penalty(self.penalty, "l1_ratios", self._given_ratios())
        if fixed is None:
            ratios = listed_numbers("l1_ratios", self.l1_ratios, zero=True, most=1.0)
        elif (given := self._given_ratios()) is None:
            ratios = np.array([fixed])
        else:
            warn_of_unused("l1_ratios", self.penalty)
            ratios = np.full(len(given), fixed)
        check_solver(self.solver, self.dual, ratios, is_penalised=True)
        if isinstance(self.Cs, Integral):
            return ratios, np.logspace(-4, 4, int(self.Cs))
        return ratios, listed_numbers("Cs", self.Cs, zero=False)

    def _given_ratios(self) -> Any:
        return None if is_unset(self.l1_ratios) else self.l1_ratios

    def _has_default_scoring(self) -> bool:
        return self.scoring is None or is_unset(self.scoring)

    def _scorer(self) -> Any:
        if not self._has_default_scoring():
            return super()._scorer()
        accuracy = get_scorer("accuracy")
        return accuracy.set_score_request(sample_weight=True) if is_routing() else accuracy

    def _scoring_methods(self) -> list[str]:
        return ["fit", "score"]

    def _scores(self, path: Floats, X: Any, y: NDArray[Any], metadata: dict[str, Any]) -> Floats:
        """Those of one split's fits, on the rows that it left out."""
        _input.require_finite(X, "X")
        fits = path.reshape(-1, *path.shape[2:])
        if self._has_default_scoring():
            # A scorer's checks would take longer than the fits did.
            codes, stacked = np.searchsorted(self.classes_, y), fits.reshape(-1, fits.shape[2])
            decisions = (X @ stacked[:, 1:].T + stacked[:, 0]).T.reshape(len(fits), -1, len(y))
            hits = [best_classes(d[0] if len(d) == 1 else d.T) == codes for d in decisions]
            scores = np.average(hits, axis=1, weights=metadata.get("sample_weight"))
        else:
            scorer, model = self._scorer_of_folds(), LogisticRegression(solver=self.solver)
            model.classes_, scores = self.classes_, np.empty(len(fits))
            for index, parameters in enumerate(fits):
                model._adopt_classes(parameters)
                scores[index] = scorer(model, X, y, **metadata)
        table: Floats = scores.reshape(path.shape[:2])
        return table

    def _scorer_of_folds(self) -> Any:
        """A metric has to be told of the classes that a fold lacks, and which is the positive."""
        scorer = self._scorer()
        if not hasattr(scorer, "_score_func"):
            return scorer
        known: dict[str, Any] = {"labels": self.classes_}
        if len(self.classes_) == 2:
            known["pos_label"] = self.classes_[1]
        taken = inspect.signature(scorer._score_func).parameters
        scorer = copy.copy(scorer)
        scorer._kwargs = {name: known[name] for name in known if name in taken} | scorer._kwargs
        return scorer

    def _describe_search(
        self, C: float, ratio: float, paths: Floats, scores: Floats, iterations: NDArray[np.int32]
    ) -> None:
        given = self._given_ratios()
        self.l1_ratios_ = np.array([None] if given is None else given)
        # These have the intercept last.
        paths = np.roll(paths, -1, axis=-1) if self.fit_intercept else paths[..., 1:]
        self.C_: Any
        self.l1_ratio_: Any
        self.coefs_paths_: Any
        self.scores_: Any
        if not self.use_legacy_attributes:
            self.C_, self.l1_ratio_ = C, ratio
            self.coefs_paths_, self.scores_ = paths.swapaxes(1, 2), scores.swapaxes(1, 2)
            self.n_iter_ = iterations.swapaxes(1, 2)
            return
        if given is None:
            paths, scores, iterations = paths[:, :, 0], scores[:, :, 0], iterations[:, :, 0]
        labels = self.classes_[-len(self.coef_) :]
        self.C_ = np.full(len(labels), C)
        self.l1_ratio_ = np.full(len(labels), None if given is None and self.refit else ratio)
        self.coefs_paths_ = {label: paths[..., k, :] for k, label in enumerate(labels)}
        self.scores_ = {label: scores.copy() for label in labels}
        self.n_iter_ = iterations[None]
