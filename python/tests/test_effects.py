"""Fixed effects through ``glm``, against statsmodels with an indicator for every group."""

import pickle
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf

import gradfit

FORMULA = "y ~ x | worker + firm"


@pytest.fixture
def panel() -> pd.DataFrame:
    rng = np.random.default_rng(3)
    worker, firm = np.repeat(np.arange(12), 15), rng.integers(0, 4, 180)
    x = rng.standard_normal(180) + worker / 6
    y = rng.poisson(np.exp(0.3 * x + 0.2 * firm - worker / 20))
    return pd.DataFrame(
        {"y": y, "x": x, "worker": 1000 - 7 * worker, "firm": np.array(list("pqrs"))[firm]}
    )


def test_effects_equal_indicators(panel: pd.DataFrame, tmp_path: Path) -> None:
    right = smf.glm("y ~ x + C(worker) + firm", panel, family=sm.families.Poisson()).fit(tol=1e-13)
    fit = gradfit.glm(FORMULA, panel, family="poisson")
    assert fit.coefficients == pytest.approx({"x": right.params["x"]})
    assert fit.std_errors == pytest.approx({"x": right.bse["x"]})
    firms = fit.effects["firm"]
    assert firms["r"] - firms["p"] == pytest.approx(right.params["firm[T.r]"])
    assert list(fit.effects["worker"])[:2] == ["923", "930"]

    fit.save(tmp_path / "model.json")
    copies: list[Any] = [
        fit,
        gradfit.load(tmp_path / "model.json"),
        pickle.loads(pickle.dumps(fit)),
    ]
    for copy in copies:
        assert copy.predict(panel.astype({"worker": float})) == pytest.approx(right.fittedvalues)


def test_an_unseen_group_has_no_prediction(panel: pd.DataFrame) -> None:
    fit = gradfit.glm(FORMULA, panel, family="linear")
    with pytest.warns(UserWarning, match='the group "z"'):
        means = fit.predict(panel.head(2).assign(firm=["z", "p"]))
    assert np.isnan(means).tolist() == [True, False]


def test_effects_need_no_columns(panel: pd.DataFrame) -> None:
    fit = gradfit.glm("y ~ 1 | firm", panel, family="linear")
    assert fit.effects["firm"] == pytest.approx(panel.groupby("firm")["y"].mean().to_dict())
