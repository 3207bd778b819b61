"""Plain `nox` runs the linters, the type checker and the tests."""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import nox

nox.options.sessions = ["check"]
nox.options.reuse_existing_virtualenvs = True

_ROOT = Path(__file__).parent.resolve()
# The other tests write their compilers as shell scripts.
_TESTS_ON_WINDOWS = ("tests/process", "tests/native", "tests/corpus", "tests/systems")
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
    session.run("mypy", "--platform", "linux")
    session.run(
        "mypy", "--platform", "win32", "--package", "fuzz.process", "--cache-dir", ".mypy_cache/win32"
    )
    session.run("lint-imports")
    if sys.platform == "win32":
        _pytest(session, "", *_TESTS_ON_WINDOWS)
    else:
        _pytest(session, "not slow")


@nox.session
def slow(session: nox.Session) -> None:
    """The tests that run long campaigns, or wait out a limit."""
    session.install("--editable", ".[dev]")
    _pytest(session, "slow")


def _pytest(session: nox.Session, marks: str, *folders: str) -> None:
    # The tests start Python thousands of times, which is much slower without cached bytecode.
    words = ("pytest", "--numprocesses", "auto", "-m", marks, *folders, *session.posargs)
    session.run(*words, env={"PYTHONDONTWRITEBYTECODE": None})


def _wheel(session: nox.Session, folder: Path) -> Path:
    session.install("build")
    session.run("python", "-m", "build", "--wheel", "--outdir", folder, _ROOT, silent=True)
    return next(folder.glob("uirfuzz-*.whl"))


def _python(session: nox.Session, versions: str, *platform: str) -> Path:
    """The folder of a Python from conda-forge, which has every version for every system."""
    folder = session.cache_dir.resolve() / "-".join(["python", versions.strip(">=.*"), *platform])
    if not folder.exists():
        session.install("py-rattler")
        session.run("python", _ROOT / "tests/systems/fetch_python.py", folder, versions, *platform)
    return folder


# Any two of installer, origin, Python and dependencies meet in every way.
_INSTALLATIONS = (
    ("uv", "wheel", "oldest", "floor", "clang"),
    ("uv", "git", "newest", "floor", "gcc"),
    ("uv", "git", "oldest", "latest", "none"),
    ("pipx", "git", "oldest", "floor", "zig"),
    ("pipx", "wheel", "newest", "latest", "clang"),
)


@nox.session
@nox.parametrize(
    "installer,origin,version,dependencies,cc", _INSTALLATIONS, ids=[*map("-".join, _INSTALLATIONS)]
)
def installed(
    session: nox.Session, installer: str, origin: str, version: str, dependencies: str, cc: str
) -> None:
    """A new installation, away from the checkout and with one C compiler, finds and shrinks a planted bug."""
    session.install("uv", installer)
    python = _python(session, {"oldest": "3.10.*", "newest": ">=3.14"}[version]) / "bin" / "python"
    with tempfile.TemporaryDirectory() as name, session.chdir(name):
        folder = Path(name)
        place = _wheel(session, folder).as_uri() if origin == "wheel" else f"git+{_ROOT.as_uri()}"
        wanted, extra = f"uirfuzz{'[zig]' * (cc == 'zig')} @ {place}", ["--extra=zig"] * (cc == "zig")
        # The floor is the oldest release that we allow and that has a wheel for this Python.
        resolution = "lowest-direct" if dependencies == "floor" else "highest"
        pinning = (f"--python={python}", f"--resolution={resolution}", "--only-binary=:all:", *extra)
        session.run("uv", "pip", "compile", _ROOT / "pyproject.toml", *pinning, "-o", "pins.txt", silent=True)
        env = dict.fromkeys(("UV_TOOL_BIN_DIR", "PIPX_BIN_DIR"), str(folder / "bin"))
        env |= dict.fromkeys(("UV_CONSTRAINT", "PIP_CONSTRAINT"), str(folder / "pins.txt"))
        env |= {"UV_TOOL_DIR": str(folder / "venvs"), "PIPX_HOME": name, "PIPX_DEFAULT_BACKEND": "pip"}
        words = ("uv", "tool") if installer == "uv" else ("pipx",)
        session.run(*words, "install", "--python", python, wanted, env=env, silent=True)
        for tool in (cc, "as", "ld") if cc in ("clang", "gcc") else ():
            (folder / "bin" / tool).symlink_to(shutil.which(tool) or session.error(f"install {tool}"))
        _try_installation(session, folder, cc)


def _try_installation(session: nox.Session, folder: Path, cc: str) -> None:
    def fuzz(code: int, *words: str) -> str:
        line = ("env", f"PATH={folder / 'bin'}", "fuzz", *words)
        return str(session.run(*line, success_codes=[code], external=True, silent=True))

    has_c_compiler = cc != "none"
    bug = "signed-arithmetic" if has_c_compiler else "redefined-name-accepted"
    mutant = ("--compiler", f"fuzz mutants run {bug}", "--week", "2")
    said = fuzz(1, "campaign", *mutant, "--seed", "1", "--stop-after", "1", "--seconds", "180")
    if "shrunk from" not in said or ("no C compiler was found: run" in said) == has_c_compiler:
        session.error(said)
    fuzz(1, "replay", *mutant)
    # Some regressions need AddressSanitizer, which zig lacks.
    code = 0 if cc in ("clang", "gcc") else 2
    fuzz(code, "replay", "--regressions", "--compiler", "fuzz oracle", "--week", "3")
    fuzz(0, "campaign", "--programs", "200", "--seed", "1", "--corpus", "own")
    fuzz(0, "report")
    python = (folder / "venvs/uirfuzz/bin/python", "-c", _DIGEST_OF_PROGRAMS)
    digests = {
        session.run(*python, env={"PYTHONPATH": path}, silent=True, external=True)
        for path in (None, str(_ROOT))
    }
    if len(digests) > 1:
        session.error("one seed gives other programs from the installation than from the checkout")


# Each stands on the PATH of Windows Python, for this command of Debian's.
_CROSS_TOOLS = {"gcc": "x86_64-w64-mingw32-gcc", "addr2line": "x86_64-w64-mingw32-addr2line"}
_WINE_PACKAGES = ("wine", "wine64", "gcc-mingw-w64-x86-64-win32", "g++-mingw-w64-x86-64-win32")
# With Wine's own runtimes NumPy aborts and Z3 hangs.
_WINE_LIBRARIES = "mscoree=;mshtml=;winedbg.exe=;ucrtbase,msvcp140,vcruntime140,vcruntime140_1=n,b"


@nox.session
def windows(session: nox.Session) -> None:
    """On Debian for x86-64: our wheel in Windows Python under Wine. Arguments after `--` go to pytest."""
    if not all(map(shutil.which, ("wine", "x86_64-w64-mingw32-g++"))):
        for words in (("update",), ("install", "--yes", "--no-install-recommends", *_WINE_PACKAGES)):
            session.run(*["sudo"] * bool(os.geteuid()), "apt-get", "-qq", *words, external=True)
    python = _python(session, "3.11.*", "win-64")
    with tempfile.TemporaryDirectory() as name, session.chdir(name):
        folder = Path(name)
        # pip reads markers as this system would, so what only Windows needs is named.
        wanted = (f"{_wheel(session, folder)}[pytest]", "colorama")
        for_windows = ("--only-binary=:all:", "--python-version=3.11", "--platform=win_amd64")
        session.run("python", "-m", "pip", "download", *for_windows, *wanted, silent=True)
        (folder / "tools").mkdir()
        for tool, command in _CROSS_TOOLS.items():
            source = (f'-DTOOL="{command}"', _ROOT / "tests/systems/bridge.c", "-municode")
            session.run(_CROSS_TOOLS["gcc"], *source, "-o", f"tools/{tool}.exe", external=True)
        scripts = Path("a venv", "Scripts")
        search_path = ";".join(f"Z:{each}" for each in (folder / "tools", folder / scripts, python))
        env = {"WINEPREFIX": str(folder / "prefix"), "WINEPATH": search_path.replace("/", "\\")}
        env |= {"WINEDEBUG": "-all", "WINEDLLOVERRIDES": _WINE_LIBRARIES, "PYTHONDONTWRITEBYTECODE": ""}
        pip = (scripts / "python.exe", "-m", "pip")
        # Away from the checkout, the tests import the wheel.
        shutil.copytree(_ROOT / "tests", "tests")
        shutil.copy(_ROOT / "pyproject.toml", ".")
        try:
            for words in (
                ("wineboot", "--init"),
                ("winecfg", "-v", "win10"),
                (python / "python.exe", "-m", "venv", scripts.parent),
                (*pip, "install", "--isolated", "--quiet", "--no-index", "--find-links=.", "uirfuzz[pytest]"),
                (scripts / "pytest.exe", *_TESTS_ON_WINDOWS, *session.posargs),
            ):
                _under_wine(session, words, env)
        finally:
            session.run("wineserver", "--kill", env=env, external=True, success_codes=[0, 1])


def _under_wine(session: nox.Session, words: tuple[str | Path, ...], env: dict[str, str]) -> None:
    """Windows Python takes only a pipe for its output. Wine's services hold that, so we never drain it."""
    session.log(" ".join(["wine", *map(str, words)]))
    streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    # Where Linux places the heap at random, one start in thousands finds it on a page that Windows needs.
    with subprocess.Popen(
        ["setarch", "--addr-no-randomize", "wine", *words], env=os.environ | env, **streams
    ) as wine:
        subprocess.Popen(["cat"], stdin=wine.stdout)
    if wine.returncode:
        session.error(f"it exited with code {wine.returncode}")


def _benchmark(session: nox.Session, name: str) -> None:
    """Arguments after `--` go to the benchmark; `--help` lists those that make it smaller."""
    session.install("--editable", ".[bench]")
    session.run("python", "-m", f"benchmarks.{name}", *session.posargs)


@nox.session
def bench(session: nox.Session) -> None:
    """Kernels per CPU-second, against the grader's way and clang alone."""
    _benchmark(session, "speed")


@nox.session
def throughput(session: nox.Session) -> None:
    """Kernels per CPU-second against a Python compiler. After `--`, name the commit to compare with."""
    _benchmark(session, "throughput")


@nox.session
def finding(session: nox.Session) -> None:
    """How many planted bugs are caught, and how soon. After `--`, name folders of benchmarks/bugs."""
    _benchmark(session, "finding")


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
