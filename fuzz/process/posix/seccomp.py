"""A filter on system calls, for what Landlock leaves open: sockets, permissions and others' limits."""

import errno
import platform
import struct
from functools import cache
from typing import NamedTuple

_LOAD, _AND, _IF_EQUAL, _IF_AT_LEAST, _RETURN = 0x20, 0x54, 0x15, 0x35, 0x06
_NUMBER_AT, _ARCHITECTURE_AT, _ARGUMENTS_AT = 0, 4, 16
_ALLOW, _FAIL = 0x7FFF0000, 0x00050000
_FIRST_X32_CALL = 0x40000000
# In the order of the numbers of a _Rule.
ARCHITECTURES = {"x86_64": 0xC000003E, "aarch64": 0xC00000B7}


class _Rule(NamedTuple):
    """A call fails with `error`, unless its argument under `mask` is among `allowed`."""

    numbers: tuple[int | None, int | None]
    error: int
    argument: int = 0
    mask: int = 0xFFFFFFFF
    allowed: tuple[int, ...] = ()


# Landlock does not see a change of mode. One that would lock the owner out, or set an id, does nothing.
_CHMOD = _Rule((90, None), error=0, argument=1, mask=0o6700, allowed=(0o700,))
_RULES = (
    _CHMOD,
    _CHMOD._replace(numbers=(91, 52)),  # fchmod
    _CHMOD._replace(numbers=(268, 53), argument=2),  # fchmodat
    _CHMOD._replace(numbers=(452, 452), argument=2),  # fchmodat2
    # The setxattr calls, since an access list changes the mode too.
    *(_Rule(numbers, errno.ENOTSUP) for numbers in ((188, 5), (189, 6), (190, 7), (463, 463))),
    # socketpair, less the datagram kinds, which can send to any named socket.
    _Rule((53, 199), errno.ENETDOWN, argument=1, mask=2, allowed=(0,)),
    _Rule((425, 425), errno.ENOSYS),  # io_uring_setup, since a ring opens sockets unseen.
    _Rule((250, 219), errno.ENOSYS),  # keyctl, which reads the user's keyring.
    _Rule((302, 261), errno.EPERM, allowed=(0,)),  # prlimit, on any process but the caller.
)


@cache
def program(families: tuple[int, ...]) -> bytes:
    """As classic BPF, under which only sockets of these families can be made."""
    machine = platform.machine()
    refuse = (_RETURN, 0, 0, _FAIL | errno.ENOSYS)
    # The 32-bit interfaces number the calls otherwise.
    steps = [(_LOAD, 0, 0, _ARCHITECTURE_AT), (_IF_EQUAL, 1, 0, ARCHITECTURES[machine]), refuse]
    steps += [(_LOAD, 0, 0, _NUMBER_AT), (_IF_AT_LEAST, 0, 1, _FIRST_X32_CALL), refuse]
    for rule in (*_RULES, _Rule((41, 198), errno.ENETDOWN, allowed=families)):
        body = [(_LOAD, 0, 0, _ARGUMENTS_AT + 8 * rule.argument), (_AND, 0, 0, rule.mask)]
        body += [(_IF_EQUAL, len(rule.allowed) - at, 0, value) for at, value in enumerate(rule.allowed)]
        body += [(_RETURN, 0, 0, _FAIL | rule.error), (_RETURN, 0, 0, _ALLOW)]
        if (number := rule.numbers[[*ARCHITECTURES].index(machine)]) is not None:
            steps += [(_IF_EQUAL, 0, len(body), number), *body]
    return b"".join(struct.pack("HBBI", *step) for step in [*steps, (_RETURN, 0, 0, _ALLOW)])
