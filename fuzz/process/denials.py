"""Telling from a command's words that confinement stood in its way.

A command can print anything, so a denial may excuse a failure from blame but never makes it a pass.
"""

import os
import re
from pathlib import Path

from fuzz.process.grants import Grants, lies_in, real
from fuzz.text import one_line

_REFUSED = re.compile(r"(Permission denied|Operation not permitted|AccessDeniedException|EACCES).*", re.I)
_OFFLINE = re.compile(r"Network is down|failure in name resolution|not resolve host|UnknownHostExc", re.I)
_PATH = re.compile(r"""(?<=['"`‘])[./][^'"`’\n]*|[\w.~+@-]*/[^\s'"`’:,)]*""")  # noqa: RUF001
# cargo names the path a few lines before the error.
_NEAR_CHARACTERS = 400
_MOST_CHARACTERS = 50_000


def denial_in(text: str, grants: Grants, folder: Path) -> str | None:
    """A sentence with the cure, if `text` tells of something that a command in `folder` is indeed denied."""
    text = text[-_MOST_CHARACTERS:]
    for refusal in _REFUSED.finditer(text):
        near = _PATH.findall(text[max(0, refusal.start() - _NEAR_CHARACTERS) : refusal.end()][:1000])
        # A message starts with the name of the program that prints it.
        named = [path for path in near if path.isprintable() and not _is_program(folder / path, grants)]
        if denial := denial_of(named[-1] if named else ".", grants, folder):
            return denial
    is_offline = not grants.has_network and _OFFLINE.search(text)
    return "confinement denied the network: --build-network gives it to a build" if is_offline else None


def denial_of(name: str, grants: Grants, folder: Path) -> str | None:
    path = real(folder / name)
    if lies_in(path, grants.writable):
        return None
    cure = "" if lies_in(path, grants.readable) else "--allow DIR grants reading, and "
    return f"confinement denied {one_line(name, 300)}: {cure}only --no-confine grants writing"


def _is_program(path: Path, grants: Grants) -> bool:
    is_granted = lies_in(real(path), [*grants.readable, *grants.writable])
    return is_granted and os.path.isfile(path) and os.access(path, os.X_OK)
