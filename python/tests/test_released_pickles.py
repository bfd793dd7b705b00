"""Estimators that an earlier release pickled still load, and predict what they did then."""

import json
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone

RELEASES = sorted((Path(__file__).parent / "released").iterdir())


@pytest.mark.parametrize("release", RELEASES, ids=lambda folder: folder.name)
def test_released_pickles_predict_as_they_did(release):
    estimators = pickle.loads((release / "estimators.pickle").read_bytes())
    expected = json.loads((release / "predictions.json").read_text())
    rows = pd.read_csv(release / "rows.csv")

    assert estimators.keys() == expected.keys()
    for name, estimator in estimators.items():
        predicted = estimator.predict(rows)
        if predicted.dtype.kind == "f":
            np.testing.assert_allclose(predicted, expected[name], rtol=1e-12, err_msg=name)
        else:
            assert predicted.tolist() == expected[name], name
        assert estimator.report_["converged"] and estimator.summary(), name
        assert clone(estimator).get_params() == estimator.get_params(), name
