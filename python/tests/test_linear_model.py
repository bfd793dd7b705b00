"""gradfit.linear_model gives what scikit-learn gives once that is run to a tight tolerance."""

import inspect
import warnings

import numpy as np
import pytest
from conftest import assert_same_model, problem, weights
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn import linear_model as theirs
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import KFold, ShuffleSplit, TimeSeriesSplit

import gradfit
from gradfit import linear_model as ours

pytestmark = pytest.mark.filterwarnings("ignore::FutureWarning")
TIGHT = {"tol": 1e-12, "max_iter": 100_000}
NEWTON = {"solver": "newton-cholesky"}
WITH_REPEATS = [(np.r_[0:150, 0:40], np.r_[150:200]), (np.r_[50:200], np.r_[0:50])]

CASES = [
    ("LinearRegression", "linear", {}),
    ("LinearRegression", "linear", {"positive": True, "fit_intercept": False}),
    ("LinearRegression", "several", {}),
    ("Ridge", "several", {"alpha": np.array([0, 30, 900])}),
    ("Ridge", "linear", {"alpha": 50, "positive": True}),
    ("RidgeCV", "several", {"alphas": [1, 30, 900], "alpha_per_target": True}),
    ("RidgeCV", "linear", {"scoring": "neg_mean_absolute_error", "store_cv_results": True}),
    ("RidgeCV", "linear", {"cv": TimeSeriesSplit(3), "alphas": [1, 30, 900]}),
    ("RidgeClassifier", "multinomial", {"class_weight": {0: 3}}),
    ("RidgeClassifierCV", "logistic", {"class_weight": "balanced", "store_cv_results": True}),
    ("Lasso", "several", {"alpha": 0.2}),
    ("ElasticNet", "linear", {"alpha": 0.1, "positive": True}),
    ("LassoCV", "linear", {"alphas": 12, "cv": WITH_REPEATS}),
    ("ElasticNetCV", "linear", {"alphas": 6, "l1_ratio": [0.2, 1], "positive": True}),
    ("LogisticRegression", "multinomial", {"C": 0.1, "class_weight": "balanced", **NEWTON}),
    ("LogisticRegression", "multinomial", {"C": np.inf, **NEWTON}),
    ("LogisticRegression", "logistic", {"C": 0.05, "l1_ratio": 0.5, "solver": "saga"}),
    ("LogisticRegression", "logistic", {"C": 0.1, "solver": "liblinear", "intercept_scaling": 2}),
    ("LogisticRegressionCV", "multinomial", {"Cs": [1, 0.001, 0.1], "cv": 3, **NEWTON}),
    ("LogisticRegressionCV", "logistic", {"Cs": 4, "cv": WITH_REPEATS, "refit": False, **NEWTON}),
    (
        "LogisticRegressionCV",
        "logistic",
        {"Cs": 3, "cv": ShuffleSplit(2, random_state=0), "scoring": "neg_log_loss", **NEWTON}
        | {"class_weight": "balanced", "use_legacy_attributes": False},
    ),
    ("PoissonRegressor", "poisson", NEWTON),
    ("GammaRegressor", "positive", {"alpha": 0.1, **NEWTON}),
    ("TweedieRegressor", "poisson", {"power": 1.5, **NEWTON}),
    ("TweedieRegressor", "positive", {"power": 3, "alpha": 0.1, **NEWTON}),
    ("TweedieRegressor", "positive", {"link": "log", **NEWTON}),
    ("TweedieRegressor", "linear", {}),
]


def rows_of(kind, rows=200):
    X, y = problem({"several": "linear", "positive": "poisson"}.get(kind, kind), rows)
    if kind == "several":
        y = np.column_stack([y, X[:, 0] - y, np.cos(y)])
    return X, y + 0.5 if kind == "positive" else y


def reference(name, parameters):
    model = getattr(theirs, name)(**parameters)
    return model.set_params(**TIGHT) if "max_iter" in model.get_params() else model


def assert_same_attribute(name, mine, other):
    if isinstance(other, dict):
        assert list(mine) == list(other)
        mine, other = (np.array(list(value.values())) for value in (mine, other))
    if name == "n_iter_" and other is None:
        return
    assert np.shape(mine) == np.shape(other), name
    if np.asarray(other).dtype.kind in "OU":
        assert np.array_equal(mine, other), name
    elif name != "n_iter_":
        assert_allclose(mine, other, rtol=2e-5, atol=2e-6, err_msg=name)


@pytest.mark.parametrize("is_weighted", [False, True])
@pytest.mark.parametrize(("name", "kind", "parameters"), CASES)
def test_every_fitted_attribute_is_scikit_learns(name, kind, parameters, is_weighted):
    X, y = rows_of(kind)
    w = weights(len(y)) + 0.5 if is_weighted else None
    mine = getattr(ours, name)(**parameters).fit(X, y, sample_weight=w)
    with warnings.catch_warnings(action="ignore"):
        other = reference(name, parameters).fit(X, y, sample_weight=w)
    public = [{key for key in vars(m) if key[-1] == "_" and key[0] != "_"} for m in (mine, other)]
    assert public[0] == public[1]
    for key in public[0]:
        assert_same_attribute(key, getattr(mine, key), getattr(other, key))
    assert mine.score(X, y, w) == pytest.approx(other.score(X, y, sample_weight=w), abs=1e-6)


@pytest.mark.parametrize("name", ours.__all__)
def test_the_parameters_are_scikit_learns_and_two_more(name):
    def described(module):
        parameters = inspect.signature(getattr(module, name)).parameters.values()
        return [(each.name, each.kind, each.default) for each in parameters]

    assert described(ours)[:-2] == described(theirs)
    assert [each[0] for each in described(ours)[-2:]] == ["backend", "device"]


@pytest.mark.filterwarnings("ignore:.*software adapter")
@pytest.mark.parametrize("name", ours.__all__)
def test_sparse_rows_and_the_gpu_give_the_same_model(name):
    _, kind, _ = next(case for case in CASES if case[0] == name)
    X, y = rows_of(kind)
    X = np.hstack([X, sparse.random_array((len(y), 60), density=0.05, rng=0).toarray()])
    short = {"alphas": 5, "cv": 3} if name in ("LassoCV", "ElasticNetCV") else {}
    make = getattr(ours, name)
    short = {"Cs": [0.01, 1], "cv": 3} if name == "LogisticRegressionCV" else short
    expected = make(**short, backend="cpu").fit(X, y)
    assert_same_model(make(**short).fit(sparse.csc_array(X), y), expected, 1e-6)
    assert_same_model(make(**short, backend="gpu").fit(X, y), expected, 1e-6)


def test_the_device_is_the_one_that_was_named():
    with pytest.raises(gradfit.DeviceError, match="no such card"):
        ours.LinearRegression(device="no such card").fit(*rows_of("linear"))


@pytest.mark.parametrize("columns", [6, 60])
@pytest.mark.parametrize("unit", [1, 1e5])
def test_leaving_one_out_equals_refitting_without_the_row(columns, unit):
    rng = np.random.default_rng(0)
    X, y, w = rng.normal(size=(15, columns)), rng.normal(size=(15, 2)), weights(15)
    X[:, 0] *= unit
    alphas = [1e-9, 2.0]
    model = ours.RidgeCV(alphas, scoring="r2", store_cv_results=True).fit(X, y, w)
    for index, alpha in enumerate(alphas):
        for row in range(15):
            refit = theirs.Ridge(alpha, solver="svd").fit(X, y, w * (np.arange(15) != row))
            expected = refit.predict(X[[row]])[0]
            assert_allclose(model.cv_results_[row, :, index], expected, atol=1e-6)


def test_leaving_one_out_scores_two_classes_by_their_labels():
    X, y = rows_of("logistic", 40)
    model = ours.RidgeClassifierCV([3.0], scoring="accuracy").fit(X, np.array(["no", "yes"])[y])
    refitted = ours.RidgeClassifierCV([3.0], scoring="accuracy", cv=KFold(40)).fit(X, y)
    assert model.best_score_ == pytest.approx(refitted.best_score_)
    assert model.best_score_ < 1


@pytest.mark.parametrize("shape", [(40, 5), (8, 30)])
def test_of_many_least_squares_fits_the_shortest_is_given(shape):
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=shape) + 3, rng.normal(size=shape[0])
    X = np.column_stack([X, X[:, 0] - 5 * X[:, 1]])
    for rows in X, X.astype(np.float32):
        mine, other = (module.LinearRegression().fit(rows, y) for module in (ours, theirs))
        assert_same_model(mine, other, 1e-10 if rows is X else 1e-5)
        assert_allclose(mine.singular_, other.singular_, atol=1e-5)
    assert mine.rank_ == min(shape[0] - 1, shape[1])
    twice, expected = np.tile(X, (2, 3)), theirs.LinearRegression().fit(np.tile(X, 3), y)
    assert_same_model(ours.Ridge(0).fit(twice, np.r_[y, y]), expected, 1e-9)
    assert_same_model(
        ours.LinearRegression().fit(sparse.csr_array(twice), np.r_[y, y]), expected, 1e-9
    )


@pytest.mark.parametrize("kind", ["logistic", "multinomial", "poisson"])
def test_a_repeated_column_shares_its_unpenalised_coefficient(kind):
    X, y = rows_of(kind)
    model = (
        ours.PoissonRegressor(alpha=0) if kind == "poisson" else ours.LogisticRegression(C=np.inf)
    )
    alone = model.fit(X, y).coef_
    shared = model.fit(np.column_stack([X, 2 * X[:, 0]]), y).coef_
    assert_allclose(shared[..., [0, -1]], alone[..., :1] * [0.2, 0.4], atol=1e-8)


def test_a_column_that_tol_leaves_out_is_named():
    X, y = rows_of("linear")
    X[:, 0] *= 1e9
    with pytest.warns(gradfit.FitWarning, match="Column 1 is in such small units"):
        assert ours.LinearRegression().fit(X, y).rank_ == 1
    exact = ours.LinearRegression(tol=0).fit(X, y)
    assert_allclose(exact.coef_, gradfit.LinearRegression().fit(X, y).coef_, rtol=1e-9)


@pytest.mark.parametrize(
    ("model", "kind"),
    [
        (ours.LogisticRegression(warm_start=True), "multinomial"),
        (ours.LogisticRegression(C=np.inf, warm_start=True), "multinomial"),
        (ours.PoissonRegressor(warm_start=True), "poisson"),
        (ours.Lasso(0.01, positive=True, warm_start=True), "linear"),
    ],
)
def test_a_warm_start_saves_iterations_and_a_stale_one_does_no_harm(model, kind):
    X, y = problem(kind, 600, 40 if kind == "linear" else 5)
    cold, iterations = model.fit(X, y).coef_.copy(), model.n_iter_
    assert model.fit(X, y).n_iter_ == 1 < iterations
    model.coef_ = model.coef_ * 1e6
    assert_allclose(model.fit(X, y).coef_, cold, atol=1e-8)


@pytest.mark.parametrize("absent", [0, 2])
def test_a_class_without_weight_is_never_predicted(absent):
    X, y = rows_of("multinomial")
    model = ours.LogisticRegression().fit(X, y, sample_weight=y != absent)
    # A softmax of two classes splits each coefficient between them, which halves its penalty.
    others = ours.LogisticRegression(C=2).fit(X[y != absent], y[y != absent])
    chances = np.delete(model.predict_proba(X), absent, axis=1)
    assert_allclose(chances, others.predict_proba(X), atol=1e-7)


def test_a_fit_that_falls_short_says_so():
    with pytest.warns(ConvergenceWarning, match="increase the number of iterations"):
        assert ours.LogisticRegression(max_iter=1).fit(*rows_of("logistic")).n_iter_ == 1
    with pytest.warns(gradfit.SeparationWarning):
        ours.LogisticRegression(C=np.inf).fit([[0], [1], [2], [3]], [0, 0, 1, 1])


@pytest.mark.parametrize(
    ("model", "given", "message"),
    [
        (ours.Ridge(-1), {}, "The 'alpha' parameter of Ridge must be .* Got -1"),
        (ours.Lasso(backend="tpu"), {}, "The 'backend' parameter"),
        (ours.LogisticRegressionCV(Cs=[1, 0]), {}, r"Cs\[1\] == 0"),
        (ours.LassoCV(cv=[([], [0])]), {}, "split 0 of cv has no rows"),
        (ours.LassoCV(cv=[([0, 1], [200])]), {}, "does not suit the 200 rows"),
        (ours.Ridge(), {"sample_weight": -np.ones(200)}, "Negative values"),
        (ours.GammaRegressor(), {}, "must be positive"),
    ],
)
def test_what_cannot_be_honoured_is_refused(model, given, message):
    with pytest.raises(ValueError, match=message):
        model.fit(*rows_of("logistic"), **given)
