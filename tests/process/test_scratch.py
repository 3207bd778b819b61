import subprocess
import sys
from pathlib import Path

from fuzz.process import scratch_dir, scratch_root


def output_of(code):
    command = [sys.executable, "-c", code]
    return subprocess.check_output(command, text=True, timeout=30).strip()


def test_a_scratch_folder_lies_in_the_root_and_is_removed_even_if_locked():
    with scratch_dir() as folder:
        assert scratch_root() in folder.parents
        (folder / "locked").mkdir()
        (folder / "locked" / "file").touch()
        (folder / "locked" / "file").chmod(0)
        (folder / "locked").chmod(0)
    assert not folder.exists()


def test_the_root_is_removed_at_exit():
    assert not Path(output_of("import fuzz.process as p; print(p.scratch_root())")).exists()


def test_the_package_does_not_load_numpy():
    assert output_of("import sys, fuzz.process; print('numpy' in sys.modules)") == "False"
