"""Runs a checker without some of its cases: run_cases.py NAME,NAME CHECKER [ARGUMENTS]

A checker lists its cases in ``CASES``, and has no option to leave any out.
"""

import ast
import sys
from pathlib import Path

skipped, checker = sys.argv[1].split(","), Path(sys.argv[2])
sys.argv = sys.argv[2:]
program = ast.parse(checker.read_text())


def uses_cases(statement: ast.stmt) -> bool:
    loops = (node for node in ast.walk(statement) if isinstance(node, ast.For))
    return any(ast.unparse(loop.iter) == "CASES" for loop in loops)


start = next(place for place, statement in enumerate(program.body) if uses_cases(statement))
narrowing = f"CASES[:] = [case for case in CASES if case.__name__ not in {skipped}]"
program.body[start:start] = ast.parse(narrowing).body
exec(compile(program, checker, "exec"), {"__name__": "__main__", "__file__": str(checker)})
