"""Reading and writing in the grades folder, with errors that name the cure."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from corpus.files import dump_json, to_document, write_whole
from fuzz.errors import SetupError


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
    with writing(path):
        write_whole(path, content)


def save_document(path: Path, value: object, version: int) -> None:
    replace_file(path, dump_json(to_document(value, version), indent=1))
