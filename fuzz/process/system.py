"""Whether this system can hold processes in check. Windows cannot, and gets only what starts none."""

import os
from importlib import import_module

from fuzz.errors import SetupError


def _has_posix() -> bool:
    try:
        for name in ("fcntl", "resource"):
            import_module(name)
    except ImportError:
        return False
    return hasattr(os, "fork") and hasattr(os, "killpg")


HAS_POSIX = _has_posix()


def require_posix() -> None:
    if not HAS_POSIX:
        cure = "on Windows, run `wsl --install` and use fuzz in WSL"
        raise SetupError(f"running compilers needs Linux or macOS: {cure}")
