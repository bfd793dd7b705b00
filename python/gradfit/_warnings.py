"""The categories of warnings, and where they point."""

import inspect
import warnings

from sklearn.exceptions import ConvergenceWarning


class FitWarning(UserWarning):
    """Something to know about a fit, such as a redundant column or a software adapter."""


class SeparationWarning(ConvergenceWarning):
    """Some coefficients have no finite best value. A penalty gives them one."""


WARNINGS = {"not_converged": ConvergenceWarning, "separation": SeparationWarning}


def warn(message: str, category: type[Warning] = FitWarning) -> None:
    """Warns at the line that called into this package."""
    frame, level = inspect.currentframe(), 1
    while frame and frame.f_globals.get("__name__", "").startswith("gradfit."):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, category, stacklevel=level)
