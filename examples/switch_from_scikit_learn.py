"""A scikit-learn script with one changed import. docs/scikit-learn.md says what differs."""

import pickle

import numpy as np
from sklearn import linear_model as original
from sklearn.datasets import load_breast_cancer, load_diabetes
from sklearn.feature_selection import SelectFromModel
from sklearn.model_selection import GridSearchCV, train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from gradfit.linear_model import LassoCV, LogisticRegression  # was: sklearn.linear_model


def classify() -> None:
    X, y = load_breast_cancer(return_X_y=True)
    X_train, X_test, y_train, y_test = train_test_split(X, y, random_state=0)
    pipeline = make_pipeline(StandardScaler(), LogisticRegression())
    search = GridSearchCV(pipeline, {"logisticregression__C": [0.01, 0.1, 1, 10]})
    restored = pickle.loads(pickle.dumps(search.fit(X_train, y_train)))
    print(f"{search.best_params_} classifies {restored.score(X_test, y_test):.1%} of new rows")


def select() -> None:
    X, y = load_diabetes(return_X_y=True)
    selector = SelectFromModel(LassoCV()).fit(X, y)
    kept = selector.get_support(indices=True)
    print(f"alpha={selector.estimator_.alpha_:.4f} keeps the columns {kept}")
    theirs = SelectFromModel(original.LassoCV()).fit(X, y).get_support(indices=True)
    print("The same columns as scikit-learn's:", np.array_equal(kept, theirs))


if __name__ == "__main__":
    classify()
    select()
