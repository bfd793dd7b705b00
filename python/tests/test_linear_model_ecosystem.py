"""gradfit.linear_model in scikit-learn's own checks, and in what is built on its estimators."""

import pickle
import runpy
import subprocess
import sys

import dask.array as da
import numpy as np
import pandas as pd
import pytest
import sklearn
from conftest import ROOT, problem, weights
from numpy.testing import assert_allclose
from sklearn import linear_model as theirs
from sklearn.base import is_classifier
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import BaggingClassifier
from sklearn.feature_selection import RFE, SelectFromModel
from sklearn.model_selection import GridSearchCV, GroupKFold
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

from gradfit import linear_model as ours

pytestmark = pytest.mark.filterwarnings("ignore::FutureWarning")
EXACT = {"solver": "newton-cholesky", "tol": 1e-10}
SHORT_PATHS = {
    "LassoCV": {"alphas": 5, "cv": 3},
    "ElasticNetCV": {"alphas": 5, "cv": 3},
    "LogisticRegressionCV": {"Cs": [0.1, 10], "cv": 3},
}


def quick(name):
    return getattr(ours, name)(**SHORT_PATHS.get(name, {}))


def python(*arguments):
    done = subprocess.run([sys.executable, *arguments], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_a_part_of_scikit_learns_own_tests():
    assert " pass (" in python(ROOT / "python/tests/sklearn_suite.py", "--every", "8")


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", ours.__all__)
def test_check_estimator(name):
    check_estimator(quick(name))


@pytest.mark.parametrize(
    ("build", "method"),
    [
        (lambda m: SelectFromModel(m.Lasso(0.1)), "transform"),
        (lambda m: SelectFromModel(m.LogisticRegression(**EXACT)), "transform"),
        (lambda m: RFE(m.RidgeClassifier(), n_features_to_select=2), "decision_function"),
        (lambda m: CalibratedClassifierCV(m.RidgeClassifier()), "predict_proba"),
        (lambda m: OneVsRestClassifier(m.LogisticRegression(**EXACT)), "predict_proba"),
        (lambda m: BaggingClassifier(m.LogisticRegression(**EXACT), random_state=0), "predict"),
        (
            lambda m: GridSearchCV(
                make_pipeline(StandardScaler(), m.Ridge()), {"ridge__alpha": [1, 300]}, n_jobs=2
            ),
            "predict",
        ),
    ],
)
def test_what_is_built_on_them_is_unchanged(build, method):
    X, y = problem("multinomial", 200)
    X = pd.DataFrame(X, columns=list("abcde"))
    mine, other = (pickle.loads(pickle.dumps(build(m).fit(X, y))) for m in (ours, theirs))
    assert_allclose(getattr(mine, method)(X), getattr(other, method)(X), atol=1e-6)


@pytest.mark.parametrize("name", ["RidgeCV", "LassoCV", "LogisticRegressionCV"])
def test_groups_are_routed_to_the_splitter(name):
    X, y = problem("logistic", 120)
    groups, w, splitter = np.arange(120) % 7, weights(120), GroupKFold(3)
    expected = quick(name).set_params(cv=list(splitter.split(X, y, groups))).fit(X, y, w)
    with sklearn.config_context(enable_metadata_routing=True):
        model = quick(name).set_params(cv=splitter).set_fit_request(sample_weight=True)
        make_pipeline(model).fit(X, y, groups=groups, sample_weight=w)
    assert np.array_equal(model.coef_, expected.coef_)


def test_a_pickle_names_only_the_public_module():
    stored = pickle.dumps(quick("RidgeClassifierCV").fit(*problem("logistic", 50)))
    assert stored.count(b"gradfit") == 1
    assert b"gradfit.linear_model." not in stored


def test_dask_is_refused():
    X, y = problem("linear", 50)
    with pytest.raises(TypeError, match="gradfit's own estimators"):
        ours.Ridge().fit(da.from_array(X), y)


@pytest.mark.parametrize("name", ours.__all__)
def test_onnx_predicts_the_same(name):
    import onnxruntime
    import skl2onnx

    X, counts = problem("poisson", 120)
    X, model = X.astype(np.float32), quick(name)
    for y in (counts % 2, counts % 3) if is_classifier(model) else (counts + 1.0,):
        pipeline = make_pipeline(StandardScaler(), model).fit(X, y)
        options = {id(model): {"zipmap": False}} if is_classifier(model) else None
        graph = skl2onnx.to_onnx(pipeline, X[:1], options=options).SerializeToString()
        outputs = onnxruntime.InferenceSession(graph).run(None, {"X": X})
        assert_allclose(outputs[0].ravel(), pipeline.predict(X), rtol=1e-5)
        if hasattr(model, "predict_proba"):
            assert_allclose(outputs[1], pipeline.predict_proba(X), atol=1e-5)


def test_skl2onnx_may_be_imported_first():
    imports = "import skl2onnx; from gradfit.linear_model import Ridge"
    assert "Ridge" in python("-c", f"{imports}; print(skl2onnx.get_model_alias(Ridge))")


def test_the_example_runs(capsys):
    runpy.run_path(ROOT / "examples/switch_from_scikit_learn.py", run_name="__main__")
    assert "The same columns as scikit-learn's: True" in capsys.readouterr().out
