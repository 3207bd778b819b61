import json
import os
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest

import corpus
from corpus import Corpus, CorpusError, Record

ROOT = Path(corpus.__file__).parents[1]
RECORD = Record(id="crash-00000a", kind="crash", dialect="classic", week=2, notes=("one", "two"))
OTHER = replace(RECORD, id="crash-00000b", sightings=5)


@pytest.fixture
def store(tmp_path):
    return Corpus(tmp_path / "findings")


def edit_record(entry, **changes):
    path = entry.folder / "record.json"
    path.write_text(json.dumps({**json.loads(path.read_text()), **changes}))


def start(script, *arguments):
    return subprocess.Popen([sys.executable, "-c", script, *map(str, arguments)], cwd=ROOT)


def test_a_saved_finding_reads_back_whole(store):
    saved = store.save(RECORD, b"\xff text", {"original.uir": b"long", "data/x.bin": b"\0"})
    assert store.entries() == ([saved], [])
    assert saved.path.read_bytes() == b"\xff text"
    assert saved.data_files == {"data/x.bin": b"\0"}


def test_version_1_stays_readable_and_reading_writes_nothing():
    folder = Path(__file__).parent / "version-1"
    [entry], damaged = Corpus(folder).entries()
    assert (entry.record.sightings, entry.record.triggers, entry.record.extra) == (212, ("max:f32",), {})
    assert not damaged and os.listdir(folder) == [entry.record.id]


def test_the_shipped_regressions_are_sound():
    assert corpus.regressions().entries()[1] == []


def test_replacing_drops_old_files_but_keeps_sightings_and_unknown_keys(store):
    edit_record(store.save(RECORD, b"long", {"kernel.c": b""}), ticket=[17])
    store.add_sightings(RECORD.id, 4)
    store.save(replace(RECORD, file="rejected_a.uir"), b"short", {})
    entry = store.get(RECORD.id)
    assert sorted(os.listdir(entry.folder)) == ["record.json", "rejected_a.uir"]
    assert (entry.record.sightings, entry.record.extra) == (5, {"ticket": [17]})


def test_retiring_moves_sightings_even_those_that_come_late(store):
    store.save(RECORD, b"a", {})
    store.save(OTHER, b"b", {})
    store.retire(RECORD.id, OTHER.id)
    store.retire(RECORD.id, OTHER.id)
    store.add_sightings(RECORD.id, 10)
    [entry], _ = store.entries()
    assert (entry.source, entry.record.sightings) == (b"b", 16)


def test_retiring_into_a_new_id_renames(store):
    store.save(RECORD, b"a", {"kernel.c": b"c"})
    store.retire(RECORD.id, OTHER.id)
    [entry], _ = store.entries()
    assert (entry.record, entry.files) == (replace(RECORD, id=OTHER.id), {"kernel.c": b"c"})


def test_a_prefix_must_name_one_finding(store):
    store.save(RECORD, b"a", {})
    assert store.get("cr").source == b"a"
    store.save(OTHER, b"b", {})
    with pytest.raises(CorpusError, match="could be"):
        store.get("cr")
    with pytest.raises(CorpusError, match="no finding"):
        store.get("hang")


@pytest.mark.parametrize("content", [b"", b"\xff\xfe\x00", b"[]", b"[" * 100_000, b'{"format": 1}'], ids=len)
def test_a_damaged_entry_is_named_and_outlives_a_new_save(store, content):
    entry = store.save(RECORD, b"a", {})
    (entry.folder / "record.json").write_bytes(content)
    sound, [damaged] = store.entries()
    assert (sound, damaged.path) == ([], entry.folder)
    store.save(RECORD, b"b", {})
    [_], [damaged] = store.entries()
    assert (damaged.path / "record.json").read_bytes() == content


def test_every_field_of_the_wrong_type_is_damage(store):
    entry = store.save(RECORD, b"a", {})
    path = entry.folder / "record.json"
    document = json.loads(path.read_text())
    for key in document:
        path.write_text(json.dumps({**document, key: [1.5]}))
        assert key in store.entries()[1][0].reason


def test_a_newer_format_is_refused_and_not_overwritten(store):
    edit_record(store.save(RECORD, b"a", {}), format=2)
    for action in (store.entries, lambda: store.save(RECORD, b"b", {})):
        with pytest.raises(CorpusError, match=r"format 2.*upgrade"):
            action()


def test_dot_folders_and_plain_files_are_not_entries(store):
    (store.path / ".state").mkdir(parents=True)
    (store.path / "report.html").write_text("")
    assert store.entries() == ([], [])


@pytest.mark.parametrize("name", ["../x", "/x", "record.json", "case.uir", "a\\b"])
def test_a_file_must_stay_inside_its_entry(store, name):
    with pytest.raises(CorpusError, match="relative path"):
        store.save(RECORD, b"a", {name: b""})
    assert store.entries() == ([], [])


def test_a_corpus_that_cannot_be_written_says_so(store):
    store.path.write_text("a file")
    with pytest.raises(CorpusError, match="cannot write"):
        store.ensure_writable()


def test_two_processes_lose_no_sightings(store):
    store.save(RECORD, b"a", {})
    script = """if True:
        import sys, corpus
        store = corpus.Corpus(sys.argv[1])
        for _ in range(15):
            entry = store.add_sightings("crash-00000a", 1)
            store.save(entry.record, b"a", {})"""
    assert [child.wait() for child in [start(script, store.path), start(script, store.path)]] == [0, 0]
    assert store.get(RECORD.id).record.sightings == 31


@pytest.mark.parametrize("renames", range(8))
def test_dying_at_any_step_of_a_replacement_leaves_a_whole_entry(store, renames):
    store.save(RECORD, b"old", {"kernel.c": b"old"})
    script = """if True:
        import os, sys, corpus
        rename, allowed = os.replace, iter(range(int(sys.argv[2])))
        os.replace = lambda a, b: os._exit(9) if next(allowed, None) is None else rename(a, b)
        store = corpus.Corpus(sys.argv[1])
        store.save(store.get("crash").record, b"new", {"kernel.c": b"new"})"""
    assert start(script, store.path, renames).wait() == 9
    [entry], damaged = store.entries()
    assert entry.source == entry.files["kernel.c"] and not damaged
