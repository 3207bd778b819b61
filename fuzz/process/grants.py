"""Which folders a confined command may use: the system's, the toolchains', and its own."""

import glob
import os
import shutil
import site
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache
from pathlib import Path
from subprocess import Popen
from typing import NamedTuple

from fuzz.errors import SetupError
from fuzz.text import one_line

PACKAGES = [Path(__file__).resolve().parents[2] / name for name in ("corpus", "fuzz", "oracle", "shrinker")]
DEVICES = [Path("/dev", name) for name in ("null", "zero", "random", "urandom")]
# The variable by which each tool finds its toolchains, and their usual place in the home folder.
TOOLCHAIN_HOMES = {
    "OPAMROOT": ".opam",
    "PYENV_ROOT": ".pyenv",
    "RUSTUP_HOME": ".rustup",
    "SDKMAN_CANDIDATES_DIR": ".sdkman/candidates",
    "UV_PYTHON_INSTALL_DIR": ".local/share/uv/python",
}
# pyenv, uv and rustup look for these in every folder above their own. They name a version and no more.
VERSION_FILES = (".python-version", "rust-toolchain", "rust-toolchain.toml")
# /etc is granted piece by piece, since it holds keys that a grader run as root could read.
_SYSTEM = """
    /proc /sys/devices/system/cpu /sys/fs/cgroup /sys/kernel/mm /nix/store
    /etc/ld[.-]* /etc/passwd /etc/group /etc/nsswitch.conf /etc/localtime /etc/timezone /etc/locale*
    /etc/*-release /etc/debian_version /etc/mime.types /etc/gitconfig /etc/host*.conf /etc/hosts
    /etc/resolv.conf /etc/ssl/cert* /etc/ssl/openssl.cnf /etc/pki/ca-trust /etc/ca-certificates
    /etc/crypto-policies /etc/clang /etc/java* /etc/maven/m2.conf /etc/maven/logging /etc/maven/*.xml
    /etc/ocaml* /etc/perl /etc/python*
    /System/Library /System/Cryptexes/OS /Library/Apple /Library/Developer /Library/Frameworks /Library/Java
    /Applications/Xcode*.app /private/var/db/dyld /private/var/db/timezone /private/var/select
"""
_BINS = ("bin", "sbin")
_PARTS = "bin sbin lib lib32 lib64 libexec include share pyvenv.cfg *-linux-gnu Cellar"
# On the PATH these are often links into a toolchain that is not.
_TOOLS = "cargo clang dune gcc go java ld make mvn node ocaml python3 uv"
# Starts a command, with all but its words settled.
Starter = Callable[[Sequence[str]], Popen[bytes]]


class Grants(NamedTuple):
    """All that one command may reach. Each path covers what lies below it."""

    readable: Sequence[Path]
    writable: Sequence[Path]
    listable: Sequence[Path]  # Only the names of the files in these may be read.
    has_network: bool

    def and_writing(self, folder: Path) -> "Grants":
        return self._replace(writable=[*self.writable, folder])


def lies_in(path: Path, folders: Iterable[Path]) -> bool:
    return any(path.parts[: len(folder.parts)] == folder.parts for folder in folders)


def real(path: str | os.PathLike[str]) -> Path:
    """Unlike `Path.resolve`, this takes a loop of links."""
    return Path(os.path.realpath(path))


@cache
def toolchains(programs: tuple[str, ...], search_path: str, shunned: tuple[Path, ...]) -> list[Path]:
    """The real paths of the system, of the toolchains and of uirfuzz, without any that lies in `shunned`."""

    def trusted(paths: Iterable[str | Path]) -> list[Path]:
        # A link in a student's folder could lead anywhere, so a path is judged before it is followed too.
        spelled = [Path(path) for path in paths if os.path.isabs(path) and not lies_in(Path(path), shunned)]
        return [real(path) for path in spelled if os.path.exists(path) and not lies_in(real(path), shunned)]

    named = [shutil.which(name, path=search_path) or name for name in (*_TOOLS.split(), *programs)]
    files = [path for path in trusted([*named, sys.executable]) if path.is_file()]
    pythons = [Path(prefix, "bin") for prefix in (sys.prefix, sys.base_prefix)]
    bins = trusted(["/usr/bin", *search_path.split(os.pathsep), *pythons, *(path.parent for path in files)])
    prefixes = {Path("/"), Path.home() / ".local", *(each.parent for each in bins if each.name in _BINS)}
    found = [path for pattern in _SYSTEM.split() for path in glob.glob(pattern)]
    parts = [path for prefix in prefixes for path in _parts(prefix)]
    paths = trusted([*found, *parts, *toolchain_homes().values(), *site.getsitepackages(), *PACKAGES, *files])
    kept: list[Path] = []
    for path in sorted(paths):
        if not lies_in(path, kept[-1:]) and not lies_in(real(Path.home()), [path]):
            kept.append(path)
    return kept


def _parts(prefix: Path) -> list[Path]:
    """Of the toolchain that has `prefix/bin`. Its other files may be anything, as ~/.cargo holds tokens."""
    home = real(Path.home())
    if os.path.exists(prefix / "lib" / "jvm.cfg"):
        return [prefix]
    names = {home: "bin", home / ".local": "bin lib"}.get(real(prefix), _PARTS)
    return [path for name in names.split() for path in prefix.glob(name)]


def toolchain_homes() -> dict[str, str]:
    usual = {name: os.environ.get(name, str(Path.home() / place)) for name, place in TOOLCHAIN_HOMES.items()}
    return {name: path for name, path in usual.items() if os.path.isdir(path)}


def refuse_exposed(private: Iterable[Path], granted: Sequence[Path]) -> None:
    """Rules only allow, so nothing inside a granted folder can be kept from a command."""
    for path in private:
        if lies_in(path, granted):
            folder = next(folder for folder in granted if lies_in(path, [folder]))
            raise SetupError(one_line(f"{path} lies in {folder}, which confined code may read: move it out"))


def without(folder: Path, kept: Sequence[Path]) -> Iterator[Path]:
    """The paths that cover as much of `folder` as can be covered without any of `kept`. None is a link."""
    if not any(lies_in(path, [folder]) for path in kept):
        yield folder
    elif folder not in kept and folder.is_dir():
        for inner in folder.iterdir():
            yield from () if inner.is_symlink() else without(inner, kept)
