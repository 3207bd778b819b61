"""How commands are spelled and found here, and what their endings mean."""

import errno
import os
import re
import shlex
import site
import subprocess
from pathlib import Path

from fuzz.process.launch import Launch

# As signed numbers, since that is how `Job.end` gives them.
_DEATHS = {
    status - (1 << 32): name
    for status, name in (
        (0x80000003, "a breakpoint"),
        (0xC0000005, "an access violation"),
        (0xC000001D, "an illegal instruction"),
        (0xC0000094, "a division by zero"),
        (0xC0000095, "an integer overflow"),
        (0xC00000FD, "a stack overflow"),
        (0xC0000135, "a missing DLL"),
        (0xC000013A, "an interrupt"),
        (0xC0000374, "a corrupt heap"),
        (0xC0000409, "an abort"),
    )
}
TRAPS = (0x80000003 - (1 << 32), 0xC000001D - (1 << 32))

# cmd.exe takes 8,191 characters, and any command may lead to a batch file.
LONGEST_COMMAND = 7_000
CANNOT_START = (9009,)

_BATCH_FILES = (".bat", ".cmd")
_PROGRAMS = (".com", ".exe", *_BATCH_FILES)
# No AutoRun and no !name!. The rest is one line between a pair of quotes.
_CMD_FLAGS = ["/d", "/v:off", "/s", "/c"]
_PLAIN = re.compile(r"[\w@+:./\\~-]+")
_INTERPRETERS = {".py": "python", ".jar": "java -jar", ".js": "node", ".ps1": "powershell -File"}
# Windows itself, and the usual toolchains, do not start without these.
_NEEDED = """SYSTEMROOT SYSTEMDRIVE WINDIR COMSPEC PATHEXT OS PROCESSOR_ARCHITECTURE NUMBER_OF_PROCESSORS
    PROGRAMDATA PROGRAMFILES PROGRAMFILES(X86) INCLUDE LIB"""


def split(command: str) -> list[str]:
    """As the course's grader does here: a backslash is part of a path, and quotes hold a word together."""
    return [word[1:-1] if word[0] in "'\"" else word for word in shlex.split(command, posix=False)]


def quote(word: str) -> str:
    if _PLAIN.fullmatch(word):
        return word
    # Only backslashes in front of a quote are doubled.
    return '"{}"'.format(re.sub(r'(\\*)("|\Z)', lambda end: 2 * end[1] + '\\"' * len(end[2]), word))


def shell(line: str) -> list[str]:
    return [os.environ.get("COMSPEC", "cmd.exe"), *_CMD_FLAGS, line]


def is_program(path: str | os.PathLike[str]) -> bool:
    return os.path.isfile(path) and os.fspath(path).lower().endswith(_PROGRAMS)


def find_program(word: str, cwd: str | os.PathLike[str] | None, search_path: str | None = None) -> str | None:
    """`./compile` may be compile.cmd. CreateProcess would not try that, nor look in the command's folder."""
    has_folder = bool(os.path.dirname(word))
    on_the_path = (os.environ.get("PATH", "") if search_path is None else search_path).split(os.pathsep)
    stems = [
        os.path.join(cwd or "", folder.strip('"'), word) for folder in ([""] if has_folder else on_the_path)
    ]
    found = filter(is_program, (stem + suffix for stem in stems for suffix in ("", *_PROGRAMS)))
    return next(found, stems[0] if has_folder else None)


def command_line(launch: Launch) -> tuple[str, dict[str, str]]:
    """What to hand to CreateProcess, and the environment for it."""
    variables = {name.upper(): value for name, value in launch.environment.items()}
    if (program := find_program(launch.words[0], launch.cwd, variables.get("PATH"))) is None:
        raise FileNotFoundError(errno.ENOENT, "not found")
    words = [os.path.abspath(program), *launch.words[1:]]
    if program.lower().endswith(_BATCH_FILES):
        # cmd.exe reads `&` and `%` in a batch file's arguments, but not in what a quoted variable stands for.
        odd = {
            at: f"UIRFUZZ_WORD_{at}" for at, word in enumerate(words) if word and not _PLAIN.fullmatch(word)
        }
        variables |= {name: words[at].replace('"', '""') for at, name in odd.items()}
        words = shell(
            " ".join(f'"%{odd[at]}%"' if at in odd else word or '""' for at, word in enumerate(words))
        )
    if words[1:-1] == _CMD_FLAGS:
        return f'{subprocess.list2cmdline(words[:-1])} "{words[-1]}"', variables
    return subprocess.list2cmdline(words), variables


def why_file_cannot_start(word: str, path: str, error: OSError) -> str:
    if is_program(path):
        return f"{error.strerror}; rebuild it on this machine"
    interpreter = _INTERPRETERS.get(Path(path).suffix.lower())
    wrapper = f"write {Path(path).stem}.cmd beside it"
    cure = f'give the command as "{interpreter} {word}"' if interpreter else wrapper
    return f"Windows starts only .exe and .cmd files; {cure}"


def describe_death(code: int) -> str:
    return f"was ended by {_DEATHS.get(code, 'an exception')} (0x{code & 0xFFFFFFFF:08X})"


def is_closed_pipe(error: OSError) -> bool:
    """The C runtime reports a write to a pipe that has no reader as an invalid argument."""
    is_of_a_write = error.filename is None and getattr(error, "winerror", None) is None
    return isinstance(error, BrokenPipeError) or (error.errno == errno.EINVAL and is_of_a_write)


def clean_variables(home: Path) -> dict[str, str]:
    own = dict.fromkeys(("HOME", "USERPROFILE", "TEMP", "TMP", "APPDATA", "LOCALAPPDATA"), str(home))
    needed = {name: os.environ[name] for name in _NEEDED.split() if name in os.environ}
    return needed | own | {"PYTHONUSERBASE": site.getuserbase()}
