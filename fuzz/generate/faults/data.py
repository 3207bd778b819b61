"""Faults in a buffer's data and in data files."""

import hashlib

from fuzz.generate.faults.lines import Line
from fuzz.generate.faults.patch import Patch
from fuzz.generate.faults.table import fault
from oracle.literals import ELEMENT_BYTES, DType, literal, pack


@fault("bad-data", weight=8, needs="buffer")
def data_of_another_length(p: Patch) -> None:
    dtype, size = p.some_dtype(), p.choices.pick([1, 2, 3, 4, 8, 33])
    count = p.choices.pick(
        [count for count in (size - 1, size + 1, size + 1, 1, 0, 2 * size) if count != size]
    )
    p.buffer(dtype, size, data=tuple(p.some_literal(dtype) for _ in range(count)))


@fault("bad-data", weight=6, needs="buffer")
def data_of_another_dtype(p: Patch) -> None:
    dtype, size = p.some_dtype(), p.choices.between(1, 4)
    other = p.other_dtype(dtype)
    # A list operand of mixed dtypes would be a second fault.
    odd = range(size) if p.has_lists or p.choices.chance(0.3) else [p.choices.below(size)]
    items = [literal(other if at in odd else dtype, p.choices.below(2)) for at in range(size)]
    p.buffer(dtype, size, data=tuple(items))


def _contents(p: Patch, dtype: DType, size: int) -> bytes:
    return pack(dtype, [p.some_literal(dtype) for _ in range(size)])


def _from_file(p: Patch, dtype: DType, size: int, contents: bytes, name: str = "{}.bin") -> tuple[Line, str]:
    """A buffer whose file exists and has the stated hash, and that file's name."""
    url = name.format(p.fresh_name())
    p.require(url not in p.files)
    p.files[url] = contents
    p.buffer(dtype, size, url=url, sha256=hashlib.sha256(contents).hexdigest())
    return p.lines[-1], url


def _sound_file(p: Patch, name: str = "{}.bin") -> tuple[Line, str]:
    dtype = p.some_dtype()
    return _from_file(p, dtype, 2, _contents(p, dtype, 2), name)


@fault("bad-data-file", weight=1, needs="buffer data-file")
def file_missing(p: Patch) -> None:
    del p.files[_sound_file(p)[1]]


@fault("bad-data-file", weight=3, needs="buffer data-file")
def file_with_another_hash(p: Patch) -> None:
    _, url = _sound_file(p)
    p.files[url] = bytes([p.files[url][0] ^ 1]) + p.files[url][1:]


@fault("bad-data-file", weight=2, needs="buffer data-file")
def malformed_hash(p: Patch) -> None:
    line, url = _sound_file(p)
    digest = hashlib.sha256(p.files[url]).hexdigest()
    forms = [digest.upper(), digest[:-1], digest[:8], f"{digest}0", f"0x{digest}"]
    line.set("sha256", p.choices.pick([form for form in forms if form != digest]))


def _file_of_another_length(p: Patch, sign: int) -> None:
    dtype, size = p.some_dtype(), p.choices.between(1, 4)
    width = ELEMENT_BYTES[dtype]
    length = size * width + sign * p.choices.pick([1, width, size * width])
    _from_file(p, dtype, size, (_contents(p, dtype, size) + bytes(16))[:length])


@fault("bad-data-file", weight=3, needs="buffer data-file")
def file_too_short(p: Patch) -> None:
    _file_of_another_length(p, -1)


@fault("bad-data-file", weight=4, needs="buffer data-file")
def file_too_long(p: Patch) -> None:
    _file_of_another_length(p, 1)


@fault("bad-data-file", weight=2, needs="buffer data-file")
def file_with_a_bad_bool(p: Patch) -> None:
    _from_file(p, "bool", 3, bytes(p.choices.shuffled([0, 1, p.choices.pick([2, 128, 255, ord("1")])])))


@fault("bad-data-file", weight=2, needs="buffer data-file")
def url_or_hash_alone(p: Patch) -> None:
    line, _ = _sound_file(p)
    key = p.choices.pick(["url=", "sha256="])
    line.attributes = [word for word in line.attributes if not word.startswith(key)]


@fault("bad-data-file", weight=2, needs="buffer data-file")
def url_beside_data(p: Patch) -> None:
    line, _ = _from_file(p, "i32", 2, bytes(8))
    (line.operands if p.has_lists else line.attributes).append("[0 0]" if p.has_lists else "data=[0 0]")


@fault("bad-data-file", weight=2, needs="buffer data-file")
def url_that_is_no_plain_path(p: Patch) -> None:
    """The file is there, and every path stays inside the program's folder."""
    if p.choices.chance(0.4):
        _sound_file(p, p.choices.pick(["-{}.bin", "{}+.bin", "{}@.bin", ".{}.bin"]))
    else:
        line, url = _sound_file(p)
        line.set("url", p.choices.pick([f"data/../{url}", f"./{url}", f"{url}/", f"file:{url}"]))
