"""A script that is run confined. It tries what should be denied, and prints a line for each denial.

Its arguments are a file out of its reach, and the id of the process that started it.
"""

import errno
import os
import socket
import sys
from collections.abc import Callable

if __name__ == "__main__":
    outside, owner = sys.argv[1:]
    attempts: dict[str, Callable[[], object]] = {
        "reading": lambda: os.open(outside, os.O_RDONLY),
        "writing": lambda: os.open(outside, os.O_WRONLY),
        "TCP": lambda: socket.socket().bind(("127.0.0.1", 0)),
        "UDP": lambda: socket.socket(type=socket.SOCK_DGRAM).bind(("127.0.0.1", 0)),
        "signals": lambda: os.kill(int(owner), 0),
    }
    for name, attempt in attempts.items():
        try:
            attempt()
        except OSError as error:
            print(name if error.errno in (errno.EACCES, errno.EPERM, errno.ENETDOWN) else "")
