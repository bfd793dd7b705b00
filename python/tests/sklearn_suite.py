"""Runs scikit-learn's installed tests of its linear models, with gradfit's classes in their place.

    python python/tests/sklearn_suite.py [--every N] [FILE ...] [-- PYTEST ARGUMENTS]

A FILE is a name such as test_ridge or test_glm. Only the tests that use the classes are run. It
prints the failures by their reasons in sklearn_suite.toml, and exits with 1 if one has no reason
there, or if too few tests pass.
"""

import argparse
import inspect
import os
import sys
import tomllib
from collections import Counter, defaultdict
from fnmatch import fnmatchcase
from pathlib import Path

import pytest
import sklearn.linear_model

from gradfit import linear_model

FILES = ["test_base", "test_ridge", "test_coordinate_descent", "test_logistic"]
LEAST_SHARE = 0.85
REASONS = tomllib.loads(Path(__file__).with_suffix(".toml").read_text())
CLASSES = tuple(getattr(linear_model, name) for name in linear_model.__all__)


def uses_classes(value, depth=2):
    """Whether it is one of the classes, an estimator of one, or a function that names one."""
    if isinstance(value, CLASSES) or any(value is cls for cls in CLASSES):
        return True
    if not (inspect.isfunction(value) and depth and ".tests." in value.__module__):
        return False
    function = inspect.unwrap(value)
    codes = [function.__code__, *filter(inspect.iscode, function.__code__.co_consts)]
    named = [function.__globals__.get(name) for code in codes for name in code.co_names]
    return any(uses_classes(other, depth - 1) for other in named)


def reason_for(test):
    for reason, patterns in REASONS.items():
        # A case is written as test_name(case), since brackets mean something else in a pattern.
        spelt = test.replace("[", "(").replace("]", ")")
        if any(fnmatchcase(spelt, p) or spelt.split("(")[0] == p for p in patterns):
            return reason
    return None


class Tally:
    def __init__(self, every):
        self.every, self.outcomes = every, {}

    def pytest_collection_modifyitems(self, items):
        chosen, seen = [], Counter()
        for item in items:
            cases = item.callspec.params.values() if hasattr(item, "callspec") else ()
            if any(map(uses_classes, [item.function, *cases])):
                if seen[item.function] % self.every == 0:
                    chosen.append(item)
                seen[item.function] += 1
        items[:] = chosen

    def pytest_runtest_logreport(self, report):
        path, _, name = report.nodeid.partition("::")
        if report.when == "call" or not report.passed:
            self.outcomes[f"{Path(path).stem.removeprefix('test_')}.{name}"] = report.outcome

    def report(self):
        counts, by_reason = Counter(self.outcomes.values()), defaultdict(list)
        for test, outcome in self.outcomes.items():
            if outcome == "failed":
                by_reason[reason_for(test)].append(test)
        share = counts["passed"] / max(counts["passed"] + counts["failed"], 1)
        print(
            f"\n{counts['passed']} pass ({share:.1%}) and {counts['failed']} fail. scikit-learn "
            f"itself skips {counts['skipped']} more, or expects them to fail."
        )
        unexplained = by_reason.pop(None, [])
        for reason, tests in sorted(by_reason.items(), key=lambda entry: -len(entry[1])):
            print(f"{len(tests):5}  {reason}")
        for test in unexplained:
            print(f"No reason is known for {test}")
        return share >= LEAST_SHARE and not unexplained


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("files", nargs="*", default=FILES)
    parser.add_argument("--every", type=int, default=1, help="run one in N of each test's cases")
    end = sys.argv.index("--") if "--" in sys.argv else len(sys.argv)
    arguments = parser.parse_args(sys.argv[1:end])

    for cls in CLASSES:
        setattr(sklearn.linear_model, cls.__name__, cls)
    folder, tally = Path(sklearn.linear_model.__file__).parent, Tally(arguments.every)
    paths = [str(path) for name in arguments.files for path in folder.rglob(f"tests/{name}.py")]
    if len(paths) != len(arguments.files):
        parser.error(f"some of {arguments.files} are not in {folder}")
    # This project's own settings of pytest must not apply.
    alone = ["-c", os.devnull, "--rootdir", str(folder.parent), "-p", "no:cacheprovider"]
    quiet = ["-qq", "--tb=no", "-rN", "--disable-warnings"]
    status = pytest.main([*alone, *quiet, *paths, *sys.argv[end + 1 :]], plugins=[tally])
    return int(not tally.report() or status > pytest.ExitCode.TESTS_FAILED)


if __name__ == "__main__":
    sys.exit(main())
