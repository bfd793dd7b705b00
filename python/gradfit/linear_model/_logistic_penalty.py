"""What ``penalty``, ``l1_ratio`` and ``solver`` say together, with scikit-learn 1.9's warnings."""

from collections.abc import Iterable
from typing import Any

from .._warnings import warn

SOLVERS = ("lbfgs", "liblinear", "newton-cg", "newton-cholesky", "sag", "saga")
RATIO_OF_PENALTY = {"l1": 1.0, "l2": 0.0, None: 0.0}


def deprecated(what: str, advice: str) -> None:
    warn(f"{what} was deprecated in scikit-learn 1.8, and goes in 1.10. {advice}", FutureWarning)


def named_penalty(penalty: str | None, name: str, ratios: Any) -> float | None:
    """The lasso's share that ``penalty`` fixes, or None if it leaves that to ``ratios``, which is
    the value of the parameter ``name``."""
    if penalty == "deprecated":
        if ratios is None:
            deprecated(f"'{name}=None'", "The ridge penalty is an l1 ratio of 0.")
        return 0.0 if ratios is None else None
    deprecated("'penalty'", f"Use {name}, which is 0 for 'l2' and 1 for 'l1', or C=np.inf.")
    if penalty != "elasticnet":
        return RATIO_OF_PENALTY[penalty]
    if ratios is None:
        raise ValueError(f"{name} must be specified when penalty is elasticnet.")
    return None


def warn_of_unused(name: str, penalty: str | None) -> None:
    message = f"{name} parameter is only used when penalty is 'elasticnet'. Got (penalty={penalty})"
    warn(message, UserWarning)


def check_solver(solver: str, dual: bool, ratios: Iterable[float], is_penalised: bool) -> None:
    """Refuses what scikit-learn's solver would, so that code which runs here runs there."""
    ratios = set(ratios) if is_penalised else {0.0}
    if ratios != {0} and solver not in ("liblinear", "saga"):
        raise ValueError(
            f"Solver {solver} supports only 'l2' or None penalties, so name solver='saga' for an "
            "L1 penalty."
        )
    if dual and solver != "liblinear":
        raise ValueError(f"Solver {solver} supports only dual=False, got dual={dual}")
    if solver != "liblinear":
        return
    if not ratios <= {0, 1}:
        raise ValueError(f"Only 'saga' solver supports elasticnet penalty, got solver={solver}.")
    if not is_penalised:
        raise ValueError("penalty=None is not supported for the liblinear solver")
    if dual and 1 in ratios:
        raise ValueError("An L1 penalty is not supported when dual=True")
