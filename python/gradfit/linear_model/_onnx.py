"""Export through skl2onnx, which looks a converter up by the exact class of an estimator.

It is optional and slow to import, so the classes are registered only once the user imports it.
"""

import importlib.util
import sys
from collections.abc import Callable, Sequence
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

from scipy.sparse import issparse

PACKAGE = "skl2onnx"


def register_once_imported(classes: list[type]) -> None:
    if PACKAGE in sys.modules:
        register(classes)
    else:
        sys.meta_path.insert(0, AfterImport(lambda: register(classes)))


class AfterImport:
    """Finds the package as the other finders would, and acts when it has been loaded."""

    def __init__(self, action: Callable[[], None]) -> None:
        self.action, self.is_searching = action, False

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name != PACKAGE or self.is_searching:
            return None
        self.is_searching = True
        try:
            spec = importlib.util.find_spec(name)
        finally:
            self.is_searching = False
        if spec is not None and spec.loader is not None:
            load = spec.loader.exec_module

            def load_and_act(module: ModuleType) -> None:
                load(module)
                if module.__name__ == PACKAGE:
                    self.action()

            spec.loader.exec_module = load_and_act  # type: ignore[method-assign]
        return spec


def register(classes: list[type]) -> None:
    import skl2onnx
    from skl2onnx.common._registration import get_converter, get_shape_calculator
    from sklearn import linear_model

    for ours in classes:
        theirs = getattr(linear_model, ours.__name__)
        alias = skl2onnx.get_model_alias(theirs)
        converter = get_converter(alias)
        skl2onnx.update_registered_converter(
            ours,
            f"Gradfit{ours.__name__}",
            get_shape_calculator(alias),
            through_twin(theirs, converter),
            options=converter.get_allowed_options(),
        )


def through_twin(theirs: type, converter: Any) -> Callable[[Any, Any, Any], None]:
    """Converters tell models apart by ``isinstance``, so they are shown the fitted attributes on
    an object of scikit-learn's class."""

    def convert(scope: Any, operator: Any, container: Any) -> None:
        ours, twin, options = operator.raw_operator, theirs(), container.options
        vars(twin).update(vars(ours))
        twin.coef_ = ours.coef_.toarray() if issparse(ours.coef_) else ours.coef_
        container.options = {**(options or {}), id(twin): container.get_options(ours)}
        operator.raw_operator = twin
        try:
            converter(scope, operator, container)
        finally:
            operator.raw_operator, container.options = ours, options

    return convert
