"""What other people's code runs inside: builds, compilers, the C compiler on their output, and kernels."""

import hashlib
import os
import re
import signal
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

from fuzz.errors import SetupError
from fuzz.process import grants
from fuzz.process.backends import system
from fuzz.process.command import Finished, Limits, run
from fuzz.process.command_line import anchored, split_command
from fuzz.process.denials import denial_in, denial_of
from fuzz.process.diagnosis import why_it_cannot_start
from fuzz.process.grants import DEVICES, PACKAGES, Grants, lies_in, real
from fuzz.process.scope import scratch_dir, scratch_root, shared_dir
from fuzz.text import printable

# A shell or bubblewrap reports that its command died of signal N as this exit code plus N.
SIGNAL_BASE = 128
# What Java says of its variable, and dune of looking above its folder. Neither is the student's doing.
_DUNE_NOTICE = rb"Warning: Unable to read directory(.*\n){1,8}?.*using --root\."
_NOTICES = re.compile(rb"^(Picked up JAVA_TOOL_OPTIONS: .*|%b)\n" % _DUNE_NOTICE, re.MULTILINE)
_PROBE = str(real(__file__).with_name("probe.py"))
# The lines of the probe without which there is no confinement.
_ESSENTIAL = {"reading", "writing", "TCP", "UDP"}


class Unconfinable(SetupError):
    """This machine cannot confine a command."""


@dataclass(frozen=True)
class Sandbox:
    """How one person's code is run. By default it is as free as we are."""

    wrap: tuple[str, ...] = ()  # The words of --wrap, which go before each command.
    # What --env adds to a clean environment, which has a home of its own. None for our environment.
    env: tuple[str, ...] | None = None
    folder: Path | None = None  # Its own. This and the other paths are real ones.
    denied: frozenset[str] = frozenset()  # What the probe was denied. Empty if it is not confined.
    allowed: tuple[Path, ...] = ()  # For reading.
    programs: tuple[str, ...] = ()  # Words of the user's commands, which may name a toolchain.
    private: tuple[Path, ...] = ()  # Out of its reach, unless it is `folder` itself.
    read_only: tuple[Path, ...] = ()  # Even inside `folder`.
    has_network: bool = False

    @classmethod
    def named(cls, wrap: str | None) -> "Sandbox":
        words = () if wrap is None else anchored(split_command(wrap, "--wrap"))
        if words and not system.is_program(system.find_program(words[0], None) or ""):
            raise SetupError(f"--wrap: {why_it_cannot_start(words[0], None)}")
        return cls(words)

    def cleaned(self, env: Sequence[str], allow: Sequence[str], cc: str | None) -> "Sandbox":
        """With a clean environment, and ready to be `confined`. The arguments are those flags."""
        for setting in env:
            if not re.match(r"[A-Za-z_]\w*(=|$)", setting):
                raise SetupError(f"cannot read --env {setting!r}: write NAME or NAME=VALUE")
        programs = (*self.wrap, *(anchored(split_command(cc, "--cc")) if cc else ()))
        return replace(self, env=tuple(env), allowed=tuple(map(real, allow)), programs=programs)

    def confined(self) -> "Sandbox":
        """Proves confinement on this machine. Raises Unconfinable, or SetupError for a layout that leaks."""
        if system.CONFINER is None:
            raise Unconfinable("cannot confine on Windows, except in WSL")
        with scratch_dir() as scratch, scratch_dir() as other:
            trial = replace(self, denied=frozenset(_ESSENTIAL))
            private = [*self.private, scratch_root(), real(Path.home())]
            grants.refuse_exposed(private, _grants(trial).readable)
            (other / "file").touch()
            probe = [sys.executable, "-IS", _PROBE, str(other / "file"), str(os.getpid())]
            try:
                finished = trial.run(probe, Limits(seconds=60), scratch, cwd=scratch)
            except SetupError as error:
                raise Unconfinable(f"cannot confine here: {error}") from None
        denied = frozenset(finished.stdout.decode(errors="replace").split())
        if missing := sorted(_ESSENTIAL - denied):
            said = printable(finished.stderr.strip().partition(b"\n")[0], 200) or finished.describe()
            why = f"failed ({said})" if finished.code else f"was not denied {', '.join(missing)}"
            raise Unconfinable(f"cannot confine here: the probe {why}")
        return replace(self, denied=denied)

    def __str__(self) -> str:
        """What the probe has shown to be enforced."""
        reads = " and ".join(["the system", "toolchains", *map(str, self.allowed)])
        facts = ["writes only to its own folder and scratch", f"reads besides only {reads}", "no network"]
        facts += ["no signals to other processes"] * ("signals" in self.denied)
        if self.denied and system.CONFINER:
            return f"confined by {system.CONFINER.NAME}: {'; '.join(facts)}"
        return "not confined"

    @property
    def variables(self) -> Mapping[str, str]:
        """The environment that a command inherits."""
        return os.environ if self.env is None else _environment(self)

    def run(
        self,
        argv: Sequence[str | os.PathLike[str]],
        limits: Limits,
        scratch: Path,
        *,
        cwd: str | os.PathLike[str] | None = None,
        env: Mapping[str, str] | None = None,
    ) -> Finished:
        """As `process.run`. `scratch` holds the command's input and output files."""
        reach = _grants(self).and_writing(scratch) if self.denied else None
        if reach and os.sep in (program := os.fspath(argv[0])):
            path = real(Path(cwd or "", program))
            if not os.path.exists(path):
                raise SetupError(why_it_cannot_start(program, cwd))
            if not lies_in(path, [*reach.writable, *reach.readable]):
                raise SetupError(denial_of(program, reach, real(cwd or "")))
        finished = run([*self.wrap, *argv], limits, cwd=cwd, env=env, inherited=self.variables, grants=reach)
        is_signal = self.wrap and finished.code - SIGNAL_BASE in signal.valid_signals()
        code = SIGNAL_BASE - finished.code if is_signal else finished.code
        return replace(finished, code=code, stderr=_NOTICES.sub(b"", finished.stderr))

    def denial(self, text: str) -> str | None:
        """What a command that printed `text` was denied, and the flag that would grant it."""
        folder = self.folder or scratch_root()
        return denial_in(text, _grants(self).and_writing(scratch_root()), folder) if self.denied else None


# Each command asks for these two. They are kept out of the Sandbox, which may be sent to another machine.


@cache
def _environment(sandbox: Sandbox) -> dict[str, str]:
    home = _home(sandbox)
    variables = {"PATH": os.environ.get("PATH", os.defpath), "LANG": "C.UTF-8", "PYTHONHASHSEED": "0"}
    variables |= system.clean_variables(home)
    # Java heeds neither HOME nor TMPDIR.
    variables["JAVA_TOOL_OPTIONS"] = f'"-Duser.home={home}" "-Djava.io.tmpdir={home}" -XX:-UsePerfData'
    variables |= grants.toolchain_homes()
    if sandbox.denied and not _listable(sandbox):
        variables["PYTHONPATH"] = str(shared_dir())
        for package in PACKAGES:
            with suppress(FileExistsError):
                (shared_dir() / package.name).symlink_to(package)
    for name, is_given, value in (setting.partition("=") for setting in sandbox.env or ()):
        if is_given or name in os.environ:
            variables[name] = value if is_given else os.environ[name]
    return variables


@cache
def _grants(sandbox: Sandbox) -> Grants:
    own = [sandbox.folder] if sandbox.folder else []
    shunned = tuple(dict.fromkeys([*sandbox.private, *own]))
    tools = grants.toolchains(sandbox.programs, _environment(sandbox)["PATH"], shunned)
    kept = [*sandbox.read_only, *PACKAGES, real(sys.prefix)]
    writable = [*(path for each in own for path in grants.without(each, kept)), _home(sandbox), *DEVICES]
    pins = [above / name for each in own for above in each.parents for name in grants.VERSION_FILES]
    readable = [*tools, *filter(os.path.isfile, pins), *sandbox.allowed, *own, shared_dir()]
    return Grants(readable, writable, _listable(sandbox), sandbox.has_network)


def _home(sandbox: Sandbox) -> Path:
    """Its HOME and TMPDIR on this machine, which last as long as our command does."""
    home = scratch_root() / f"home-{hashlib.sha256(os.fsencode(str(sandbox.folder))).hexdigest()[:16]}"
    home.mkdir(exist_ok=True)
    return home


def _listable(sandbox: Sandbox) -> list[Path]:
    """Python has to list the folder of our packages. A checkout that holds the class gets links instead."""
    root = PACKAGES[0].parent
    return [] if any(lies_in(path, [root]) for path in (*sandbox.private, sandbox.folder) if path) else [root]
