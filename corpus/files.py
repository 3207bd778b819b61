"""The one way to write a file whole, and to store versioned JSON."""

import errno
import itertools
import json
import os
import secrets
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from corpus.errors import CorpusError, DamageError, NewerFormatError

T = TypeVar("T")
_LOCK_POLL_SECONDS = 0.005
_IN_USE_SECONDS = 5
_NO_LOCKS = (errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP)


def write_whole(path: Path, content: bytes) -> None:
    """Whatever happens, `path` holds either its old contents or all the new ones. Raises OSError."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".uirfuzz-{secrets.token_hex(6)}.tmp")
    try:
        with draft.open("xb") as file:
            file.write(content)
            # Without this, a power cut just after the rename could leave the name on an empty file.
            file.flush()
            os.fsync(file.fileno())
        move(draft, path)
    finally:
        with suppress(OSError):
            draft.unlink()


def move(source: Path, target: Path) -> None:
    """In one step. Windows refuses while a reader or a virus scanner has either open, which soon passes."""
    deadline = time.monotonic() + _IN_USE_SECONDS
    while True:
        try:
            return os.replace(source, target)
        except PermissionError as error:
            if getattr(error, "winerror", None) is None:
                raise
            if time.monotonic() > deadline:
                cure = "close any program or terminal that has it open, and repeat the command"
                raise CorpusError(f"cannot move {source} to {target}, as one is in use: {cure}") from None
        time.sleep(_LOCK_POLL_SECONDS)


def free_name(path: Path) -> Path:
    """`path` if nothing is there, else the first of NAME.2.EXT, NAME.3.EXT... at which nothing is."""
    others = (path.with_name(f"{path.stem}.{number}{path.suffix}") for number in itertools.count(2))
    return next(each for each in itertools.chain([path], others) if not os.path.lexists(each))


def keep_out_of_git(folder: Path, patterns: str = "*\n") -> None:
    """For what changes at each run. A `.gitignore` that is there already stays as it is."""
    with suppress(FileExistsError), (folder / ".gitignore").open("x") as file:
        file.write(patterns)


@contextmanager
def exclusive(path: Path, seconds: float, busy: str) -> Iterator[None]:
    """Holds a lock, which dies with its holder, if the file system has locks. `busy` says who else does."""
    # It brings asyncio along, which commands that write nothing should not wait for.
    from filelock import FileLock, Timeout

    lock = FileLock(path)
    try:
        lock.acquire(timeout=seconds, poll_interval=_LOCK_POLL_SECONDS)
    except Timeout:
        raise CorpusError(busy) from None
    except (NotImplementedError, OSError) as error:
        if isinstance(error, OSError) and error.errno not in _NO_LOCKS:
            raise
    try:
        yield
    finally:
        lock.release()


def to_document(value: object, version: int) -> dict[str, Any]:
    return {"format": version, **msgspec.to_builtins(value, str_keys=True, order="deterministic")}


def dump_json(document: Mapping[str, Any], indent: int | None = None) -> bytes:
    """As ASCII, so that no control character or stray byte of a user's reaches a reader raw."""
    return (json.dumps(document, indent=indent) + "\n").encode("ascii")


def load_document(encoded: bytes, version: int) -> dict[str, Any]:
    """A JSON object of at most that format, less its `format` key."""
    try:
        document = json.loads(encoded)
    except (ValueError, RecursionError):
        raise DamageError("it is not JSON") from None
    found = document.pop("format", None) if isinstance(document, dict) else None
    if type(found) is not int or found < 1:
        raise DamageError("it has no format version")
    if found > version:
        raise NewerFormatError(
            f"has format {found}, and this uirfuzz reads only format {version}: upgrade uirfuzz"
        )
    return dict(document)


def convert(document: Mapping[str, Any], shape: type[T]) -> T:
    try:
        return msgspec.convert(document, shape, str_keys=True)
    except (ValueError, RecursionError, msgspec.ValidationError) as error:
        raise DamageError(str(error)) from None


def decode(encoded: bytes, shape: type[T], version: int, path: Path, cure: str) -> T:
    """Raises a CorpusError that names `path`. `cure` says what to do if the file is damaged."""
    try:
        return convert(load_document(encoded, version), shape)
    except NewerFormatError as error:
        raise NewerFormatError(f"{path} {error}") from None
    except DamageError as error:
        raise DamageError(f"{path} is damaged ({error}): {cure}") from None
