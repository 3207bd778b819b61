"""What other people's code runs inside: builds, compilers, the C compiler on their output, and kernels."""

import hashlib
import os
import re
import shutil
import signal
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from fuzz.errors import SetupError
from fuzz.process import grants
from fuzz.process.command import CONFINER, Finished, Limits, run
from fuzz.process.command_line import anchored, split_command
from fuzz.process.denials import denial_in, denial_of
from fuzz.process.diagnosis import why_it_cannot_start
from fuzz.process.grants import PACKAGES, Grants, lies_in, real
from fuzz.process.scope import scratch_dir, scratch_root, shared_dir
from fuzz.text import printable

# A shell or bubblewrap reports that its command died of signal N as this exit code plus N.
SIGNAL_BASE = 128
_JAVA_NOTICE = re.compile(rb"^Picked up JAVA_TOOL_OPTIONS: .*\n", re.MULTILINE)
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
        if words and shutil.which(words[0]) is None:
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
        with scratch_dir() as scratch, scratch_dir() as other:
            trial = replace(self, denied=frozenset(_ESSENTIAL))
            private = [*self.private, scratch_root(), real(Path.home())]
            grants.refuse_exposed(private, trial._grants().readable)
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
        reads = ", ".join(["the system", "toolchains", *map(str, self.allowed)])
        facts = ["writes only to its own folder and scratch", f"reads besides only {reads}", "no network"]
        facts += ["no signals to other processes"] * ("signals" in self.denied)
        return f"confined by {CONFINER.NAME}: {'; '.join(facts)}" if self.denied else "not confined"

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
        reach = self._grants(scratch) if self.denied else None
        if reach and os.sep in (program := os.fspath(argv[0])):
            path = real(Path(cwd or "", program))
            if not os.path.exists(path):
                raise SetupError(why_it_cannot_start(program, cwd))
            if not lies_in(path, [*reach.writable, *reach.readable]):
                raise SetupError(denial_of(program, reach, real(cwd or "")))
        inherited = os.environ if self.env is None else self._environment()
        finished = run([*self.wrap, *argv], limits, cwd=cwd, env=env, inherited=inherited, grants=reach)
        is_signal = self.wrap and finished.code - SIGNAL_BASE in signal.valid_signals()
        code = SIGNAL_BASE - finished.code if is_signal else finished.code
        return replace(finished, code=code, stderr=_JAVA_NOTICE.sub(b"", finished.stderr))

    def denial(self, text: str) -> str | None:
        """What a command that printed `text` was denied, and the flag that would grant it."""
        folder = self.folder or scratch_root()
        return denial_in(text, self._grants(scratch_root()), folder) if self.denied else None

    def _home(self) -> Path:
        """Its HOME and TMPDIR on this machine, which last as long as our command does."""
        home = scratch_root() / f"home-{hashlib.sha256(os.fsencode(str(self.folder))).hexdigest()[:16]}"
        with suppress(OSError):
            home.mkdir()
        return home

    def _environment(self) -> dict[str, str]:
        home = str(self._home())
        variables = {"PATH": os.environ.get("PATH", os.defpath), "LANG": "C.UTF-8", "PYTHONHASHSEED": "0"}
        variables |= {"HOME": home, "TMPDIR": home, **grants.toolchain_homes()}
        variables["PYTHONUSERBASE"] = str(Path.home() / ".local")
        # Java heeds neither HOME nor TMPDIR.
        variables["JAVA_TOOL_OPTIONS"] = f'"-Duser.home={home}" "-Djava.io.tmpdir={home}" -XX:-UsePerfData'
        if self.denied and not self._listable():
            variables["PYTHONPATH"] = str(_linked_packages())
        for name, is_given, value in (setting.partition("=") for setting in self.env or ()):
            if is_given or name in os.environ:
                variables[name] = value if is_given else os.environ[name]
        return variables

    def _listable(self) -> list[Path]:
        """Python lists the folder that holds our packages. In a checkout, that may hold the class too."""
        root = PACKAGES[0].parent
        return [] if any(lies_in(path, [root]) for path in (*self.private, self.folder) if path) else [root]

    def _grants(self, *scratch: Path) -> Grants:
        own = [self.folder] if self.folder else []
        shunned = self.private if self.folder in self.private else (*self.private, *own)
        tools = grants.toolchains(self.programs, self._environment()["PATH"], shunned)
        kept = [*self.read_only, *PACKAGES, real(sys.prefix)]
        writable = [*(path for each in own for path in grants.without(each, kept)), *scratch, self._home()]
        readable = [*tools, *self.allowed, *own, shared_dir()]
        return Grants(readable, [*writable, *grants.DEVICES], self._listable(), self.has_network)


def _linked_packages() -> Path:
    """A folder from which Python can import uirfuzz, and which holds nothing private."""
    for package in PACKAGES:
        with suppress(FileExistsError):
            (shared_dir() / package.name).symlink_to(package)
    return shared_dir()
