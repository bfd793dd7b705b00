"""The estimators read a table as the command reads its file."""

import io
import json
from types import SimpleNamespace

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from conftest import problem
from numpy.testing import assert_allclose
from test_glm import KINDS, assert_same, policies, with_gaps

from gradfit import FitWarning, LinearRegression, LogisticRegression

TABLES = {name: make for name, make in KINDS.items() if name != "dict"}


def rows():
    table = with_gaps(policies())[["region", "urban", "age", "claims"]]
    claimed = pd.Series(np.where(table.claims > 0, "yes", "no")).mask(table.index == 20)
    return table.drop(columns="claims"), claimed.rename("claimed")


@pytest.mark.parametrize("kind", TABLES)
@pytest.mark.parametrize("missing", ["drop", "impute"])
@pytest.mark.filterwarnings("ignore:imputed")
def test_text_and_gaps_are_treated_as_in_a_file(kind, missing, command, tmp_path):
    X, y = rows()
    # The mean of a file's column is that of the rows which have a target.
    X.loc[20, "age"] = np.nan
    X.assign(claimed=y).to_csv(tmp_path / "rows.csv", index=False)
    report = json.loads(command(f"fit rows.csv --missing {missing} --json -o m.json"))
    with pytest.warns(FitWarning, match=f"dropped {report['rows_dropped']} of 300 rows"):
        model = LogisticRegression(missing=missing).fit(TABLES[kind](X), y)
    assert_same(model.report_["coefficients"], report["coefficients"], rtol=1e-5)
    expected = pd.read_csv(io.StringIO(command("predict m.json rows.csv"))).probability
    known = TABLES[kind](X[expected.notna()].reset_index(drop=True))
    assert_allclose(model.predict_proba(known)[:, 1], expected.dropna(), rtol=1e-5)


@pytest.mark.parametrize("spread", [pd.DataFrame, lambda X: dd.from_pandas(X, npartitions=3)])
def test_a_frame_of_numbers_loses_its_incomplete_rows(spread):
    X, y = problem("linear", rows=50)
    weights = 1.0 + np.arange(50) % 3
    complete = LinearRegression().fit(X[1:], y[1:], weights[1:])
    X[0, 2] = np.nan
    with pytest.warns(FitWarning, match="dropped 1 of 50 rows"):
        model = LinearRegression().fit(spread(pd.DataFrame(X)), y, weights)
    assert_allclose(model.coef_, complete.coef_)
    for refused in LinearRegression(missing="error").fit, lambda X, y: model.predict(X) + 0:
        with pytest.raises(ValueError, match="NaN"):
            np.asarray(refused(spread(pd.DataFrame(X)), y))


def test_a_column_may_have_thousands_of_levels():
    codes = np.arange(6000) % 3000
    X = pd.DataFrame({"shop": pd.Categorical(codes)})
    model = LinearRegression(l2=1e-3).fit(X, np.sin(codes))
    assert len(model.coef_) == 2999
    # With two rows a level, the ridge leaves 2 / (2 + 6000 * l2) of each level's difference.
    assert_allclose(np.diff(model.predict(X)[1:9]), np.diff(np.sin(codes[1:9])) / 4, rtol=1e-4)


class Tensor:
    """The part of PyTorch's interface that is used, with its refusal to drop a gradient."""

    def __init__(self, values, device="cpu", is_tracked=True):
        self.values, self.is_tracked = values, is_tracked
        self.device = SimpleNamespace(type=device)

    def detach(self):
        return Tensor(self.values, is_tracked=False)

    def float(self):
        return Tensor(self.values.astype(np.float32), is_tracked=self.is_tracked)

    def is_floating_point(self):
        return self.values.dtype.kind == "f"

    def element_size(self):
        return self.values.itemsize

    def numpy(self):
        assert not self.is_tracked
        return self.values


@pytest.mark.parametrize("make", [np.asarray, Tensor])
def test_half_precision_and_tensors(make):
    X, y = problem("logistic")
    X = X.astype(np.float16)
    model = LogisticRegression().fit(make(X), make(y))
    exact = LogisticRegression().fit(X.astype(float), y)
    assert_allclose(model.coef_, exact.coef_, rtol=1e-6)
    assert model.score(make(X), make(y)) == exact.score(X, y)
    with pytest.raises(ValueError, match=r"\.cpu\(\)"):
        model.predict(Tensor(X, "cuda"))
