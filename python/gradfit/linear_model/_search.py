"""What the cross-validated classes share: their splits, and the metadata that they pass on."""

import inspect
from typing import Any, NamedTuple

import numpy as np
from sklearn import get_config
from sklearn.base import is_classifier
from sklearn.metrics import get_scorer
from sklearn.model_selection import check_cv
from sklearn.utils.metadata_routing import MetadataRouter, MethodMapping, process_routing

from .._folds import as_indices
from .._settings import Splits
from ._base import LinearModel


def is_routing() -> bool:
    return bool(get_config()["enable_metadata_routing"])


class Metadata(NamedTuple):
    for_splitter: dict[str, Any]
    for_scorer: dict[str, Any]


class Search(LinearModel):
    cv: Any

    def get_metadata_routing(self) -> MetadataRouter:
        """Where ``fit`` and ``score`` send their metadata: to the splitter, and to the scorer."""
        router = MetadataRouter(owner=type(self).__name__).add_self_request(self)
        if hasattr(self.cv, "split"):
            router.add(
                splitter=self.cv, method_mapping=MethodMapping().add(caller="fit", callee="split")
            )
        if (scorer := self._scorer()) is not None:
            mapping = MethodMapping()
            for caller in self._scoring_methods():
                mapping.add(caller=caller, callee="score")
            router.add(scorer=scorer, method_mapping=mapping)
        return router

    def _scorer(self) -> Any:
        scoring = getattr(self, "scoring", None)
        return None if scoring is None else get_scorer(scoring)

    def _scoring_methods(self) -> list[str]:
        return ["fit"]

    def _route(self, method: str, sample_weight: Any, params: dict[str, Any]) -> Metadata:
        weights = {} if sample_weight is None else {"sample_weight": sample_weight}
        if is_routing():
            routed = process_routing(self, method, **weights, **params)
            return Metadata(
                dict(routed["splitter"]["split"])
                if hasattr(self.cv, "split") and method == "fit"
                else {},
                dict(routed["scorer"]["score"]) if self._scorer() is not None else {},
            )
        if params:
            raise ValueError(
                f"Passing extra keyword arguments to {type(self).__name__}.{method} is only "
                f"supported if enable_metadata_routing=True. These were passed: {sorted(params)}"
            )
        return Metadata({}, weights if weights and takes_weights(self._scorer()) else {})

    def _splits(self, X: Any, y: Any, metadata: Metadata) -> Splits:
        splitter, rows = check_cv(self.cv, y, classifier=is_classifier(self)), X.shape[0]
        pairs = splitter.split(X, y, **metadata.for_splitter)
        splits = [(as_indices(train, rows), as_indices(test, rows)) for train, test in pairs]
        if not splits:
            raise ValueError("cv gave no splits; a generator gives them only once")
        return splits


def takes_weights(scorer: Any) -> bool:
    if scorer is None:
        return False
    parameters = inspect.signature(getattr(scorer, "_score_func", scorer)).parameters.values()
    return any(p.name == "sample_weight" or p.kind == p.VAR_KEYWORD for p in parameters)


def of_rows(metadata: dict[str, Any], rows: Any, count: int) -> dict[str, Any]:
    """Whatever has an entry for each of ``count`` rows is cut down to those of ``rows``."""
    return {
        name: np.asarray(value)[rows] if np.shape(value)[:1] == (count,) else value
        for name, value in metadata.items()
    }
