"""A finding as an entry of the corpus, and an entry's programs again."""

import platform
import re
from collections.abc import Mapping, Sequence
from functools import cache
from importlib import metadata

from corpus import ORIGINAL_FILE, Entry, Record
from corpus.explanation import Explanation
from fuzz.checks.commands.run import EARLIER_FILE
from fuzz.checks.harness import Target
from fuzz.findings.finding import Finding
from fuzz.findings.triggers import without_conditions
from fuzz.source import Source

# Other small programs that were taken for the same bug are saved beside its reproducer, from 1 up.
_VARIANT_FILE = re.compile(r"also-\d+\.uir")


@cache
def _versions() -> dict[str, str]:
    found = {name: metadata.version(name) for name in ("uirfuzz", "hypothesis", "numpy", "z3-solver")}
    return {**found, "python": platform.python_version()}


def to_record(finding: Finding, target: Target, seed: int = 0, sightings: int = 0) -> Record:
    failure, toolchain = finding.failure, target.toolchain
    # Week 1 may be a mode of its own, in which a program of week 1 has another verdict.
    is_later_mode = target.week > 1 and target.dialect.has_test_files and not finding.judged_as
    return Record(
        id=finding.id,
        kind=failure.kind,
        blame=finding.blame,
        command=finding.command.name,
        signature=failure.signature,
        triggers=tuple(sorted(without_conditions(finding.triggers))),
        dialect=target.dialect_name,
        week=min(target.week, max(finding.week, 2 if is_later_mode else 1)),
        seed=seed,
        compiler=target.compiler.command,
        judge=target.judge.compiler.command if target.judge else None,
        judged_as=finding.judged_as,
        flags=target.flags,
        versions=_versions() | ({toolchain.name: toolchain.version} if toolchain else {}),
        summary=failure.summary,
        expected=failure.expected,
        actual=failure.actual,
        notes=failure.notes,
        stderr=failure.stderr,
        disputed_rows=finding.disputed_rows,
        sightings=sightings,
        statements=finding.statements,
        original_statements=(finding.original or finding).statements,
        shrunk=finding.is_minimal,
        repeats=finding.repeats,
        repeats_failed=finding.repeats_failed,
        file=finding.file_name,
        **vars(finding.explanation or Explanation(rule=finding.rule)),
    )


def files_of(finding: Finding, variants: Sequence[Source] = ()) -> dict[str, bytes]:
    """All that goes into its folder beside the record and the reproducer."""
    original = (finding.original or finding).source
    sources = [*reversed(variants), original, finding.source]
    texts = dict.fromkeys(variant.data for variant in variants)
    return {
        **{name: held for source in sources for name, held in source.files.items()},
        **{f"also-{number}.uir": text for number, text in enumerate(texts, start=1)},
        **finding.failure.evidence,
        ORIGINAL_FILE: original.data,
    }


def source_of(entry: Entry, name: str | None = None) -> Source:
    """The reproducer, or the entry's program of that name, with the data files that it needs."""
    return Source(entry.files.get(name or "", entry.source), entry.data_files).without_unnamed_files()


def saved_variants(entry: Entry) -> dict[str, Source]:
    names = sorted(filter(_VARIANT_FILE.fullmatch, entry.files), key=lambda name: (len(name), name))
    return {name: source_of(entry, name) for name in names}


def earlier_files(files: Mapping[str, bytes]) -> tuple[Source, ...]:
    """The programs that go before a state leak's reproducer, from its evidence or its folder."""
    earlier: list[Source] = []
    while (name := EARLIER_FILE.format(len(earlier) + 1)) in files:
        earlier.append(Source(files[name]))
    return tuple(earlier)
