import io
import shlex
import shutil
import sys
from pathlib import Path

import pytest

from fuzz.grading.classroom import Request, grade_class
from fuzz.grading.submissions import Terms, find_submissions
from fuzz.report.grades import GradingDisplay

# It starts several times sooner than the built-in compiler.
CONTROL = Path(__file__).parents[1] / "control" / "mlc.py"


@pytest.fixture
def student(tmp_path, script):
    """Writes `class/NAME/mlc`. Its script may use `right`, a correct compiler for classic weeks 1-2."""

    def write(name, body='right "$@"'):
        (tmp_path / "class" / name).mkdir(parents=True, exist_ok=True)
        shutil.copy(CONTROL, tmp_path / "class" / name / "right.py")
        right = f'{shlex.quote(sys.executable)} -S "${{0%/*}}/right.py"'
        return script(f'right() {{ {right} "$@"; }}\n{body}', f"class/{name}/mlc").parent

    return write


@pytest.fixture
def hand_in(tmp_path):
    """Writes `handed/NAME` from statements that are parted by semicolons."""

    def write(name, text):
        path = tmp_path / "handed" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("".join(f"{statement.strip()}\n" for statement in text.split(";")))
        return path

    return write


@pytest.fixture
def grade(fuzz, tmp_path):
    """Grades all of `class/`, by default on four classic week 1 verdict tests and without shrinking."""

    def run(flags="", shrink=False):
        folders = shlex.join(str(path) for path in sorted((tmp_path / "class").iterdir()))
        usual = "--compiler ./mlc --dialect classic --week 1 --only run --programs 4 --seed 1 --jobs 1"
        return fuzz(f"grade {folders} {usual} {'' if shrink else '--no-shrink'} {flags}")

    return run


@pytest.fixture
def grade_within(tmp_path):
    """Grades all of `class/` with limits that the command line does not offer."""

    def run(programs, hand_ins=(), **terms):
        plan = {"dialect": "classic", "week": 1, "seed": 1, "programs": programs, "only": ("run",)}
        submissions = find_submissions(list((tmp_path / "class").iterdir()))
        request = Request(
            submissions,
            Terms("./mlc", no_confine=True, **{"build_seconds": 0.1, **terms}),
            plan,
            tmp_path / "grades",
            hand_ins,
            shrink=False,
            jobs=1,
        )
        return grade_class(request, GradingDisplay(io.StringIO())).results

    return run
