"""Messages advise keywords, and leave the user's own text alone."""

import pandas as pd
import pytest

import gradfit


def test_a_column_named_like_a_flag_keeps_its_name():
    X = pd.DataFrame({"--l2": [1.0, 2.0, 3.0, 4.0]})
    with pytest.warns(gradfit.SeparationWarning, match=r"by --l2, so .* such as l2=0\.001, or"):
        gradfit.LogisticRegression().fit(X, [0, 0, 1, 1])
