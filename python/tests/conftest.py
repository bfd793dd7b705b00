import os
import subprocess
from pathlib import Path

import numpy as np
import pytest

ROOT = Path(__file__).parents[2]

# Worker processes and subprocesses import the same package as the tests.
os.environ["PYTHONPATH"] = os.pathsep.join([str(ROOT / "python"), str(ROOT / "python/tests")])


def problem(family, rows=600, columns=5, seed=0):
    """Correlated columns of unequal scale, and a target that follows the family."""
    rng = np.random.default_rng(seed)
    z = rng.normal(size=(rows, columns)) + 0.7 * rng.normal(size=(rows, 1))
    X = z * np.geomspace(0.5, 4, columns) + np.linspace(-1, 2, columns)
    eta = z @ rng.normal(size=(columns, 3)) / np.sqrt(columns)
    y = {
        "linear": lambda: 3 + eta[:, 0] + rng.normal(size=rows),
        "logistic": lambda: (eta[:, 0] + rng.logistic(size=rows) > 0.3).astype(int),
        "multinomial": lambda: (eta + rng.gumbel(size=(rows, 3))).argmax(axis=1),
        "poisson": lambda: rng.poisson(np.exp(0.5 + 0.4 * eta[:, 0])),
    }[family]()
    return X, y


def weights(rows):
    return np.random.default_rng(1).integers(0, 4, rows).astype(float)


def assert_same_model(ours, theirs, atol):
    np.testing.assert_allclose(ours.coef_, theirs.coef_, rtol=0, atol=atol, strict=True)
    np.testing.assert_allclose(ours.intercept_, theirs.intercept_, rtol=0, atol=atol)


@pytest.fixture
def command(tmp_path):
    """Runs the command line in a temporary folder, and returns what it prints."""
    binary = ROOT / os.environ.get("CARGO_TARGET_DIR", "target") / "debug/gradfit"

    def run(line):
        done = subprocess.run([binary, *line.split()], cwd=tmp_path, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout

    return run
