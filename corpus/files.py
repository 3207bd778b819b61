"""The one way to write a file whole, and to store versioned JSON."""

import json
import os
import secrets
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from corpus.errors import DamageError, NewerFormatError

T = TypeVar("T")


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
        draft.replace(path)
    finally:
        with suppress(OSError):
            draft.unlink()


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
