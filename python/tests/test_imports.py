"""The package's modules import each other in one direction, also inside functions."""

import ast
import graphlib

from conftest import ROOT

PACKAGE = ROOT / "python/gradfit"


def imported_by(path):
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.ImportFrom) and node.level:
            source = path.parents[node.level - 1].joinpath(*(node.module or "").split("."))
            names = [source / alias.name for alias in node.names] if source.is_dir() else [source]
            yield from (name.with_suffix(".py") for name in names)


def test_the_modules_form_no_circle():
    imports = {path: set(imported_by(path)) for path in PACKAGE.rglob("*.py")}
    assert PACKAGE / "_dask/blocks.py" in imports[PACKAGE / "_estimator.py"]
    graphlib.TopologicalSorter(imports).prepare()
