"""Models pass between Python and the command line."""

import io
import json

import numpy as np
import pandas as pd
import pytest
from conftest import ROOT, assert_same_model, problem
from numpy.testing import assert_allclose, assert_array_equal

import gradfit


@pytest.mark.parametrize(
    "labels",
    [[0, 1], [-1.0, 1.0], [False, True], ["no", "yes"], ["007", "7"], [2, 10, 33]],
    ids=str,
)
def test_labels_survive_a_file(labels, tmp_path):
    X, y = problem("logistic" if len(labels) == 2 else "multinomial")
    model = gradfit.LogisticRegression().fit(X, np.array(labels)[y])
    model.save(tmp_path / "model.json")
    loaded = gradfit.load(tmp_path / "model.json")
    assert_same_model(loaded, model, atol=0)
    assert_array_equal(loaded.predict(X), model.predict(X))
    assert not hasattr(loaded, "feature_names_in_")


def test_the_command_line_predicts_from_a_saved_model(command, tmp_path):
    X, y = problem("poisson", columns=3)
    frame = pd.DataFrame(X, columns=["a", "b", "c"])
    model = gradfit.PoissonRegressor(l2=0.1).fit(frame, y)
    model.save(str(tmp_path / "model.json"))
    frame[["c", "a", "b"]].to_csv(tmp_path / "rows.csv", index=False)
    predicted = pd.read_csv(io.StringIO(command("predict model.json rows.csv")))
    assert_allclose(predicted["prediction"], model.predict(frame), rtol=1e-9)


def test_python_and_the_command_line_give_one_report(command, tmp_path):
    table = pd.read_csv(ROOT / "data/anes96.csv")
    table.to_csv(tmp_path / "rows.csv", index=False)
    report = json.loads(command("fit rows.csv --target vote --json -o model.json"))
    X, y = table.drop(columns="vote"), table["vote"]
    model = gradfit.LogisticRegression(train_metrics=True).fit(X, y)

    assert model.report_["coefficients"] == pytest.approx(report["coefficients"], rel=1e-9)
    assert model.report_["metrics"] == pytest.approx(report["metrics"])
    loaded = gradfit.load(tmp_path / "model.json")
    assert_allclose(loaded.predict_proba(X), model.predict_proba(X), rtol=1e-8)
    with pytest.raises(ValueError, match="no summary"):
        loaded.summary()


def test_a_model_of_text_columns_takes_their_indicators(command, tmp_path):
    X, y = problem("linear", columns=2)
    table = pd.DataFrame({"a": X[:, 0], "size": np.where(X[:, 1] > 2, "big", "small"), "y": y})
    table.to_csv(tmp_path / "rows.csv", index=False)
    command("fit rows.csv -o model.json")
    expected = pd.read_csv(io.StringIO(command("predict model.json rows.csv")))["prediction"]
    model = gradfit.load(tmp_path / "model.json")
    indicators = pd.get_dummies(table, prefix_sep="=")[model.feature_names_in_]
    assert_allclose(model.predict(indicators), expected, rtol=1e-9)


def test_bad_files(tmp_path):
    with pytest.raises(FileNotFoundError):
        gradfit.load(tmp_path / "absent.json")
    (tmp_path / "damaged.json").write_text('{"family": ')
    with pytest.raises(ValueError, match=r"damaged\.json"):
        gradfit.load(tmp_path / "damaged.json")
    with pytest.raises(OSError, match="absent"):
        gradfit.LinearRegression().fit(*problem("linear")).save(tmp_path / "absent/model.json")
