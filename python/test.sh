#!/usr/bin/env bash
# python/test.sh [PYTEST ARGUMENTS]   builds the extension and runs the Python tests
# python/test.sh lint                 runs ruff on all Python, and mypy on all but the tests
set -euo pipefail
cd "$(dirname "$0")/.."

venv=$PWD/python/.venv
if ! cmp -s python/requirements-dev.txt "$venv/installed.txt"; then
    "${PYTHON:-python3}" -m venv "$venv"
    "$venv/bin/pip" install --quiet --requirement python/requirements-dev.txt
    cp python/requirements-dev.txt "$venv/installed.txt"
fi
export VIRTUAL_ENV=$venv PATH=$venv/bin:$PATH

if [[ ${1-} == lint ]]; then
    ruff check .
    ruff format --check .
    mypy
else
    # The tests exchange model files with the command line. Naming a test target gives the
    # dependencies the features that `cargo test` does, so that its build is reused.
    cargo build --locked --bin gradfit --test it
    maturin develop --locked --skip-install
    pytest "$@"
fi
