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
