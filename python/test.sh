#!/usr/bin/env bash
# python/test.sh [PYTEST ARGUMENTS]   builds, and runs the Python tests
# python/test.sh build                builds the extension, with the command line and the Rust tests
# python/test.sh lint                 runs ruff on all Python, and mypy on all but the tests
set -euo pipefail
cd "$(dirname "$0")/.."

build() {
    # Built apart, these would need different features of the dependencies, and compile them again.
    cargo build --locked --workspace --lib --bins --tests
    local library=${CARGO_TARGET_DIR:-target}/debug/libgradfit_native.so
    [ "$(uname)" != Darwin ] || library=${library%.so}.dylib
    # Writing over a library would crash the processes that have it loaded.
    rm -f python/gradfit/_native.abi3.so
    cp "$library" python/gradfit/_native.abi3.so
}

enter_environment() {
    local venv=$PWD/python/.venv
    if ! cmp -s python/requirements-dev.txt "$venv/installed.txt"; then
        "${PYTHON:-python3}" -m venv "$venv"
        "$venv/bin/pip" install --quiet --no-compile --requirement python/requirements-dev.txt
        cp python/requirements-dev.txt "$venv/installed.txt"
    fi
    export VIRTUAL_ENV=$venv PATH=$venv/bin:$PATH
}

case ${1-} in
    build)
        build
        ;;
    lint)
        enter_environment
        ruff check .
        ruff format --check .
        mypy
        ;;
    *)
        build
        enter_environment
        pytest "$@"
        ;;
esac
