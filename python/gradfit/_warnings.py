"""The categories of warnings."""

from sklearn.exceptions import ConvergenceWarning


class FitWarning(UserWarning):
    """Something to know about a fit, such as a redundant column or a software adapter."""


class SeparationWarning(ConvergenceWarning):
    """Some coefficients have no finite best value. A penalty gives them one."""


WARNINGS = {"not_converged": ConvergenceWarning, "separation": SeparationWarning}
