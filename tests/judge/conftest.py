import shutil
import sys
from pathlib import Path

import pytest

CONTROL = Path(__file__).parents[1] / "control" / "nested"


@pytest.fixture
def course(tmp_path):
    """Writes `oracle`, `tests/` and a `compile` whose `mod` has the sign of its first operand."""

    def write(name, old="", new=""):
        source = (CONTROL / "nested.py").read_text()
        assert old in source
        (tmp_path / name).write_text(f"#!{sys.executable}\n{source.replace(old, new, 1)}")
        (tmp_path / name).chmod(0o755)

    shutil.copytree(CONTROL / "seeds", tmp_path / "tests")
    write("oracle")
    write("compile", "return a % b if b else a", "return int(math.fmod(a, b)) if b else a")
    return write
