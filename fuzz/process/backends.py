"""The back end for this system. `posix` and `windows` offer the same names."""

import sys

if sys.platform == "win32":
    from fuzz.process import windows as system
else:
    from fuzz.process import posix as system

__all__ = ["system"]
