"""Plain `nox` runs the linters, the type checker and the tests."""

import shutil
import tempfile
from pathlib import Path

import nox

nox.options.sessions = ["check"]
nox.options.reuse_existing_virtualenvs = True

_DIGEST_OF_PROGRAMS = """
import hashlib
from fuzz.campaign.mix import intents_of
from fuzz.campaign.settings import settings_for
from fuzz.doctor.setup import Options, prepare
from fuzz.generate.batches import draw_batch
settings = settings_for(prepare(Options()).target, Options(seed=1))
samples = [each for at in range(3) for each in draw_batch("1", settings.recipe, intents_of(at, settings), at)]
print(hashlib.sha256(b"".join(sample.source.data for sample in samples)).hexdigest(), end="")
"""


@nox.session
def check(session: nox.Session) -> None:
    """Everything that has to pass before a change lands. Arguments after `--` go to pytest."""
    session.install("--editable", ".[dev]")
    session.run("ruff", "check", ".")
    session.run("ruff", "format", "--check", ".")
    session.run("mypy")
    session.run("lint-imports")
    _pytest(session, "not slow")


@nox.session
def slow(session: nox.Session) -> None:
    """The tests that run long campaigns, or wait out a limit."""
    session.install("--editable", ".[dev]")
    _pytest(session, "slow")


def _pytest(session: nox.Session, marks: str) -> None:
    # The tests start Python thousands of times, which is much slower without cached bytecode.
    words = ("pytest", "--numprocesses", "auto", "-m", marks, *session.posargs)
    session.run(*words, env={"PYTHONDONTWRITEBYTECODE": None})


@nox.session(python=["3.10", "3.13"], venv_backend="uv|virtualenv", reuse_venv=False)
@nox.parametrize(
    "origin,cc", [("wheel", "clang"), ("git", "gcc"), ("wheel", "zig")], ids=["clang", "gcc", "zig"]
)
def installed(session: nox.Session, origin: str, cc: str) -> None:
    """A new installation, away from the checkout and with one C compiler, finds and shrinks a planted bug."""
    root = Path(__file__).parent.resolve()
    with tempfile.TemporaryDirectory() as folder, session.chdir(folder):
        place = f"git+{root.as_uri()}"
        if origin == "wheel":
            session.install("build")
            session.run("python", "-m", "build", "--wheel", "--outdir", folder, root, silent=True)
            place = next(Path(folder).glob("*.whl")).as_uri()
        session.install(f"uirfuzz{'[zig]' if cc == 'zig' else ''} @ {place}")
        for tool in () if cc == "zig" else (cc, "as", "ld"):
            Path(session.bin, tool).symlink_to(shutil.which(tool) or session.skip(f"{tool} is not installed"))
        only_ours = ("env", f"PATH={session.bin}", "fuzz")
        mutant = ("--compiler", "fuzz mutants run signed-arithmetic", "--week", "2")
        for words, code in (
            (("campaign", *mutant, "--seed", "1", "--stop-after", "1", "--seconds", "180"), 1),
            (("replay", "--regressions", *mutant), 1),
            (("replay", "--regressions", "--compiler", "fuzz oracle"), 0),
            (("report",), 0),
        ):
            session.run(*only_ours, *words, success_codes=[code], external=True)
        digests = [
            session.run("python", "-c", _DIGEST_OF_PROGRAMS, env={"PYTHONPATH": path}, silent=True)
            for path in (None, str(root))
        ]
        session.log(f"digest of a seed's programs: {digests[0]}")
        if digests[0] != digests[1]:
            session.error("one seed gives other programs from the installation than from the checkout")


def _benchmark(session: nox.Session, name: str) -> None:
    """Arguments after `--` go to the benchmark; `--help` lists those that make it smaller."""
    session.install("--editable", ".[bench]")
    session.run("python", "-m", f"benchmarks.{name}", *session.posargs)


@nox.session
def bench(session: nox.Session) -> None:
    """Kernels per CPU-second, against the grader's way and clang alone."""
    _benchmark(session, "speed")


@nox.session
def cuda(session: nox.Session) -> None:
    """The cost of a CUDA kernel under our hooks, against an emulator with real threads."""
    _benchmark(session, "cuda")


@nox.session
def scaling(session: nox.Session) -> None:
    """Growth from 1,000 to 10,000 statements."""
    _benchmark(session, "scaling")


@nox.session
def shrinking(session: nox.Session) -> None:
    """The size of each mutant's reproducer, and the time to shrink it."""
    _benchmark(session, "shrinking")


@nox.session
def reducers(session: nox.Session) -> None:
    """Our shrinker against Hypothesis's and picire."""
    _benchmark(session, "reducers")


@nox.session
def reports(session: nox.Session) -> None:
    """Reports for each bug."""
    _benchmark(session, "reports")


@nox.session
def explaining(session: nox.Session) -> None:
    """How well findings lead to planted bugs. After `--`, name a folder of benchmarks/bugs."""
    _benchmark(session, "explaining")


@nox.session
def judging(session: nox.Session) -> None:
    """Bugs that `--judge` finds in a compiler for a nested dialect."""
    _benchmark(session, "judging")


@nox.session
def classroom(session: nox.Session) -> None:
    """A class of 30 on a suite of the usual size, graded twice."""
    _benchmark(session, "classroom")
