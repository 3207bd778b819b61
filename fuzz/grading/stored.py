"""Typed values as versioned JSON, and files that appear whole or not at all."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from fuzz.errors import SetupError

T = TypeVar("T")


def to_document(value: object, version: int) -> dict[str, Any]:
    return {"format": version, **msgspec.to_builtins(value, str_keys=True, order="deterministic")}


def decode(encoded: bytes, shape: type[T], version: int, path: Path, cure: str) -> T:
    """`version` is the newest that can be read, and `cure` what to do about a damaged `path`."""
    try:
        document = json.loads(encoded)
        found = document.get("format") if isinstance(document, dict) else None
        if type(found) is not int or found < 1:
            raise ValueError("it has no format version")
        if found > version:
            raise SetupError(
                f"{path} has format {found}, and this uirfuzz reads only format {version}: upgrade uirfuzz"
            )
        return msgspec.convert(document, shape, str_keys=True)
    except (ValueError, RecursionError, msgspec.ValidationError) as error:
        raise SetupError(f"{path} is damaged ({error}): {cure}") from None


def read_file(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise SetupError(f"cannot read {path} ({error.strerror}): check the path") from None


@contextmanager
def writing(path: Path) -> Iterator[None]:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        yield
    except OSError as error:
        cure = "free some space, or choose another folder with --out"
        raise SetupError(f"cannot write {path} ({error.strerror}): {cure}") from None


def replace_file(path: Path, content: bytes) -> None:
    draft = path.with_name(f".{path.name}.tmp")
    with writing(path):
        draft.write_bytes(content)
        os.replace(draft, path)


def save_document(path: Path, value: object, version: int) -> None:
    """As ASCII, so that no control character or stray byte of a student's reaches a reader raw."""
    replace_file(path, (json.dumps(to_document(value, version), indent=1) + "\n").encode("ascii"))
