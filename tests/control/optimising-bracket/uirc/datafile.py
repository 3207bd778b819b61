"""Buffer contents that come from `url=` files."""

import hashlib
import re
import struct

from .errors import Invalid, require
from .ir import BOOL, I32

RELATIVE = re.compile(r"[A-Za-z0-9_][A-Za-z0-9_.-]*(/[A-Za-z0-9_][A-Za-z0-9_.-]*)*")


def read_data(folder, url, digest, dtype, size):
    require(RELATIVE.fullmatch(url), "only relative data files can be read")
    try:
        raw = (folder / url).read_bytes()
    except OSError as error:
        raise Invalid(f"cannot read {url}") from error
    require(hashlib.sha256(raw).hexdigest() == digest, f"{url} has another hash")
    require(len(raw) == size * (1 if dtype == BOOL else 4), f"{url} has the wrong length")
    if dtype == BOOL:
        require(max(raw) <= 1, f"{url} does not hold bools")
        return [byte == 1 for byte in raw]
    return list(struct.unpack(f"<{size}{'i' if dtype == I32 else 'f'}", raw))
