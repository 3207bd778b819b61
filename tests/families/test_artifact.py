import hashlib
import json
from pathlib import Path

import numpy as np
import pytest

from fuzz.families.lanes import (
    Axis,
    BuildCache,
    Grid,
    Kernel,
    Refusal,
    bind,
    build,
    load_artifact,
    lower,
    plane,
)

VERSION_1 = Path(__file__).parent / "artifact-v1.json"
X = [[1, 2, 3], [4, 5, 6]]
KERNEL = Kernel(Grid(Axis("r", 2, at_run_time=True), Axis("c", 3)), {plane("y"): plane("x") * plane("w")})
BINDING = bind(KERNEL, x=X, w=[10, 20, 30])


def test_one_build_serves_every_extent(interpret, dialect):
    artifact = build(BINDING, dialect)
    assert artifact.bind(x=X, w=[10, 20, 30]) == lower(BINDING, dialect)
    assert interpret(artifact.bind(x=X[:1], w=[10, 20, 30]), dialect)["y"].tolist() == [10, 40, 90, 0, 0, 0]


def test_a_rebind_keeps_the_shape_and_changes_only_data():
    before, after = lower(BINDING).splitlines(), lower(BINDING.rebind(w=[1, 2, 3])).splitlines()
    changed = [new for old, new in zip(before, after, strict=True) if old != new]
    assert changed == ["%w = buffer 3 dtype=f32 slot=1 data=[1.0 2.0 3.0]"]
    with pytest.raises(Refusal, match=r"w: it is bound as \(3,\), so \(2, 1\) needs a new bind"):
        BINDING.rebind(w=[[10], [20]])


def test_each_pattern_of_varying_axes_is_built_once():
    cache = BuildCache()
    first = cache.artifact(BINDING)
    assert cache.artifact(bind(KERNEL, x=X[:1], w=[1, 2, 3])) is first
    assert cache.artifact(bind(KERNEL, x=X, w=[[1, 2, 3]])) is first
    assert cache.artifact(bind(KERNEL, x=X, w=[[10], [20]])) is not first
    assert len(cache) == 2


def test_a_saved_artifact_comes_back_equal_and_refuses_another_pattern(tmp_path, dialect):
    artifact = build(bind(KERNEL, x=X, w=np.ones((2, 3))), dialect)
    artifact.save(tmp_path / "dense.json")
    loaded = load_artifact(tmp_path / "dense.json")
    assert loaded == artifact
    with pytest.raises(Refusal, match=r"w: the artifact was built for \(2, 3\), not \(3,\)"):
        loaded.bind(x=X, w=[10, 20, 30])


def test_an_artifact_of_version_1_still_runs(interpret):
    text = load_artifact(VERSION_1).bind(x=X, w=[10, 20, 30], dy=1, map=[5, 0, 0, 99], count=2)
    buffers = interpret(text)
    assert buffers["y"].tolist() == [10, 0, 0, 0, 0, 180]
    assert buffers["dw"].tolist() == [1, 0, 6]


def test_an_artifact_of_version_1_is_written_back_byte_for_byte():
    assert load_artifact(VERSION_1).to_json() == VERSION_1.read_text()


def with_field(saved, **changed):
    """With a checksum to match."""
    fields = {**json.loads(saved), **changed}
    content = {key: fields[key] for key in fields.keys() - {"format", "version", "sha256"}}
    digest = hashlib.sha256(json.dumps(content, sort_keys=True, separators=(",", ":")).encode())
    return json.dumps({**fields, "sha256": digest.hexdigest()})


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda saved: saved[: len(saved) // 2], "damaged"),
        (lambda saved: saved.replace("mul", "add"), "damaged"),
        (lambda saved: saved.replace('"axes"', '"axis"'), "damaged"),
        (lambda saved: json.dumps({**json.loads(saved), "version": 2}), "version 2 is newer"),
        (lambda saved: with_field(saved, index_set="list"), r"damaged .*\$\.index_set"),
        (lambda saved: with_field(saved, buffers=[]), "its text and its shapes disagree"),
        (lambda saved: "[]", "not a saved lane kernel"),
    ],
)
def test_a_damaged_or_newer_artifact_is_refused(tmp_path, spoil, message):
    path = tmp_path / "kernel.json"
    path.write_text(spoil(VERSION_1.read_text()))
    with pytest.raises(Refusal, match=message) as refusal:
        load_artifact(path)
    assert refusal.value.argument == str(path)


def test_a_missing_file_is_refused(tmp_path):
    with pytest.raises(Refusal, match="cannot be read"):
        load_artifact(tmp_path / "absent.json")
    with pytest.raises(Refusal, match="cannot be written"):
        build(BINDING).save(tmp_path / "absent" / "kernel.json")
