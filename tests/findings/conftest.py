import shutil
from pathlib import Path

import pytest

CONTROL = Path(__file__).parents[1] / "control" / "mlc.py"


@pytest.fixture
def planted(tmp_path):
    """Puts `wrong` in the place of `right` in `./mlc.py`, a copy of the control, and gives the line."""
    path = tmp_path / "mlc.py"

    def plant(right, wrong):
        text = (path if path.exists() else CONTROL).read_text()
        assert text.count(right) == 1
        path.write_text(text.replace(right, wrong))
        path.chmod(0o755)
        return text[: text.index(right)].count("\n") + 1

    return plant


def with_bug(tmp_path, file, old, new, dialect="classic"):
    """The command of a copy of that dialect's control."""
    (path,) = shutil.copytree(CONTROL.parent / dialect, tmp_path / dialect).glob(f"*/{file}")
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))
    return path.parents[1] / "compile"
