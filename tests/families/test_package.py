import ast
import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
EXAMPLES = re.findall(r"```python\n(.*?)```", (ROOT / "docs" / "families.md").read_text(), re.DOTALL)


@pytest.mark.parametrize(("at", "output", "start"), [(0, "dw", [5, 5, 9]), (1, "z", [0, -10, -60])])
def test_the_examples_in_the_docs_run(interpret, at, output, start):
    assert len(EXAMPLES[at].splitlines()) <= 12
    names = {}
    exec(EXAMPLES[at], names)
    dialect = re.search(r'dialect="(\w+)"', EXAMPLES[at])[1]
    assert interpret(names["program"], dialect)[output].tolist()[:3] == start


def imported_by(module):
    """The modules of this package that it reaches, and what they import from elsewhere."""
    seen, pending = set(), [module]
    while pending:
        name = pending.pop()
        if name not in seen and name.startswith("fuzz.families."):
            tree = ast.parse((ROOT / f"{name.replace('.', '/')}.py").read_text())
            pending += [node.module for node in ast.walk(tree) if isinstance(node, ast.ImportFrom)]
        seen.add(name)
    return seen


@pytest.mark.parametrize("family", ["lanes", "streams"])
def test_a_model_imports_no_other_statement_of_meaning(family):
    others = ("oracle.interpreter", "oracle.render", "oracle.smt", "fuzz.families.writer")
    imported = imported_by(f"fuzz.families.{family}.model")
    assert "fuzz.families.arithmetic" in imported
    assert [name for name in imported if name.startswith(others)] == []


def test_the_api_imports_neither_hypothesis_z3_nor_the_generator():
    code = (
        "import sys, fuzz.families.drawing; print({'hypothesis', 'z3', 'fuzz.generate'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], cwd=ROOT, text=True) == "set()\n"
