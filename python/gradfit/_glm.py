"""Fitting a formula to a table."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Literal

import numpy as np

from . import _native, _settings
from ._devices import device_choice
from ._glm_fit import GlmFit
from ._lazy import is_dask
from ._model_table import Names
from ._per_column import Values, per_column
from ._roles import Roles, column_name, column_names
from ._settings import Backend, Options, Placement, Solver
from ._table import as_table
from ._target import label_text
from ._uncertainty import with_uncertainty

# Up to so many rows x features², standard errors cost too little to wait until they are read.
CHEAP_ERRORS = 2e9


def glm(
    formula: str,
    table: Any,
    *,
    family: str | None = None,
    link: str | None = None,
    power: float | None = None,
    theta: float | None = None,
    firth: bool = False,
    trials: str | None = None,
    weights: str | None = None,
    weight_kind: Literal["frequency", "precision", "sampling"] = "frequency",
    offset: str | None = None,
    exposure: str | None = None,
    std_errors: bool | None = None,
    covariance: str | None = None,
    cluster: Names = None,
    bootstrap: int | None = None,
    term_tests: bool = False,
    marginal_effects: bool = False,
    wald: Names = None,
    l1: float = 0.0,
    l2: float = 0.0,
    standardize: bool = False,
    penalty_factors: Values = None,
    lower_bounds: Values = None,
    upper_bounds: Values = None,
    least_norm: bool = False,
    intercept: bool = True,
    missing: Literal["drop", "impute", "error"] = "drop",
    na: Any = None,
    ignore: Names = None,
    categorical: Names = None,
    reference: Mapping[str, Any] | None = None,
    positive: Any = None,
    ignore_case: bool = False,
    solver: Solver = "auto",
    tol: float = 1e-6,
    max_iter: int | None = None,
    learning_rate: float | None = None,
    batch_size: int | None = None,
    seed: int = 0,
    backend: Backend = "auto",
    device: int | str | None = None,
    gpu_memory: int | None = None,
    threads: int | None = None,
    verify: bool = True,
) -> GlmFit:
    """Fits a formula, by R's rules. The keywords are the flags of ``gradfit fit``.

    >>> table = {"y": [20, 50, 61, 90, 99], "x": [1, 2, 3, 4, 5], "g": ["a", "b", "a", "b", "a"]}
    >>> list(glm("y ~ x + g", table).coefficients)
    ['(Intercept)', 'x', 'gb']

    Parameters
    ----------
    formula : str
        Such as ``"claims ~ region * ns(age, df = 4) + offset(log(years))"``.
    table : a pandas, polars, Arrow or Dask table, or a dict of columns
        Text is a factor whose levels are in byte order. A categorical keeps its own order.
    family : str, optional
        "linear", "logistic", "multinomial", "poisson", "negative-binomial", "gamma" or "tweedie".
        By default the target decides: logistic for two values, and linear for more numbers.
    link : {"identity", "log", "inverse", "sqrt", "logit", "probit", "cloglog"}, optional
    power, theta : float, optional
        A Tweedie's power, by default 1.5; a negative binomial's theta, by default estimated.
    firth : bool
        Add Firth's penalty, which keeps a logistic or Poisson fit finite under separation.
    weights, offset, exposure, trials : str, optional
        The names of columns. With ``trials``, the target counts the successes among them.
    weight_kind : {"frequency", "precision", "sampling"}
        Repeats of a row, inverse variances, or a survey's weights.
    std_errors : bool, optional
        By default a fit without penalties or bounds has them. A large one works them out only
        when they are first read, by fitting again.
    covariance : {"classical", "hc0", "hc1", "hc2", "hc3", "cluster"}, optional
    cluster : str or two of them, optional
        The columns within whose values rows may depend on one another.
    bootstrap : int, optional
        The replicates that standard errors and intervals are to come from.
    term_tests, marginal_effects : bool
        Work these out with the fit, and put them in its summary.
    wald : hypotheses, optional
        Likewise, a test of each, such as ``"armlow = armhigh"``.
    missing : {"drop", "impute", "error"}
        What becomes of a row with a missing value. ``na`` lists more values that mean missing.
    ignore, categorical : names of columns, optional
        Those that ``.`` leaves out, and those that are labels whatever they hold.
    reference : dict, optional
        For some columns, the level that the others are compared with.
    positive : optional
        The class whose probability a logistic fit models. By default, the later.

    The other keywords are as for the estimators, with ``seed`` for ``random_state`` and ``threads``
    for ``n_jobs``.
    """
    if not isinstance(formula, str):
        raise TypeError('the formula comes first, as text: glm("y ~ x", table)')
    roles = Roles(
        formula=formula,
        family=family,
        link=link,
        trials=column_name("trials", trials),
        intercept=_settings.flag("intercept", intercept),
        weights=column_name("weights", weights),
        weight_kind=weight_kind,
        cluster=column_names("cluster", cluster),
        offset=column_name("offset", offset),
        exposure=column_name("exposure", exposure),
        ignore=column_names("ignore", ignore),
        categorical=column_names("categorical", categorical),
        reference=[f"{name}={label_text(level)}" for name, level in dict(reference or {}).items()],
        positive=None if positive is None else label_text(positive),
        ignore_case=_settings.flag("ignore_case", ignore_case),
        missing=_settings.one_of("missing", missing, "drop", "impute", "error"),
        na=[] if na is None else [*map(label_text, np.atleast_1d(np.array(na, object)))],
    )
    if weights is None and weight_kind != "frequency":
        raise ValueError("weight_kind says what the weights are, so name their column in weights")
    options = Options(
        family="",
        link=link,
        power=_settings.optional_number("power", power),
        theta=_settings.optional_number("theta", theta),
        firth=_settings.flag("firth", firth),
        term_tests=_settings.flag("term_tests", term_tests),
        marginal_effects=_settings.flag("marginal_effects", marginal_effects),
        wald=(wald,) if isinstance(wald, str) else tuple(wald or ()),
        intercept=roles.intercept,
        l1=_settings.number("l1", l1),
        l2=_settings.number("l2", l2),
        standardize=_settings.flag("standardize", standardize),
        penalty_factors=per_column("penalty_factors", penalty_factors),
        lower_bounds=per_column("lower_bounds", lower_bounds),
        upper_bounds=per_column("upper_bounds", upper_bounds),
        least_norm=_settings.flag("least_norm", least_norm),
        solver=str(solver),
        tol=_settings.number("tol", tol),
        max_iter=_settings.optional_count("max_iter", max_iter),
        learning_rate=_settings.optional_number("learning_rate", learning_rate),
        batch_size=_settings.optional_count("batch_size", batch_size),
        seed=_settings.count("seed", seed),
        verify=_settings.flag("verify", verify),
        metrics=True,
        threads=_settings.threads(threads),
    )
    has_questions = bool(options.term_tests or options.marginal_effects or options.wald)
    options = with_uncertainty(
        options, std_errors or has_questions, covariance, bootstrap, bool(roles.cluster)
    )
    placement = Placement(backend, device, gpu_memory)
    rows: Any
    if is_dask(table):
        from ._dask.frames import FrameRows

        rows = FrameRows(table, roles, placement, options.threads)
    else:
        rows = _native.Training(as_table(table), roles, device_choice(placement), options.threads)

    options, (count, features) = replace(options, family=rows.family), rows.shape
    is_free = not (l1 or l2 or least_norm) and lower_bounds is None and upper_bounds is None
    if std_errors is not None or options.std_errors or options.bootstrap or not is_free:
        return GlmFit.of(rows, options)
    with_errors = replace(options, std_errors="classical")
    if max(count, features) * features**2 <= CHEAP_ERRORS:
        return GlmFit.of(rows, with_errors)
    return GlmFit.of(rows, options, later=with_errors)
