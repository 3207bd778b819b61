"""How well findings lead to the bugs that were put into a compiler, and how many reports five of them get.

FOLDER is one of benchmarks/bugs, or like them.
"""

import re
import statistics
from pathlib import Path
from typing import Any

import click

from benchmarks.measure import at_least, at_most, campaign
from benchmarks.planted import Planted, Subject

_NEAR = 2


def finding_of(subject: Subject, bug: Planted, seconds: float, seed: int) -> dict[str, Any] | None:
    """A campaign's first, if it is of this bug. Otherwise the bug's own program, shrunk."""
    with subject.with_bugs([bug.id]) as copy:
        if seconds:
            flags = (*subject.flags, "--seconds", seconds, "--seed", seed, "--stop-after", 1)
            found = campaign(copy / "findings", *flags, cwd=copy)["findings"]
            if found and found[0]["shrunk"] and found[0]["id"] not in subject.failing(copy / "findings", []):
                return dict(found[0], program=(copy / found[0]["path"]).read_text(errors="replace"))
        shrunk = subject.fuzz(copy, "shrink", subject.folder / f"{bug.id}.uir", "-o", "small.uir")
        return shrunk and dict(shrunk["finding"], program=(copy / "small.uir").read_text(errors="replace"))


def _told(finding: dict[str, Any]) -> str:
    return f"{finding.get('kind')} {finding.get('summary')}"


def one_at_a_time(subject: Subject, seconds: float, seed: int) -> None:
    located, named, times = [], [], []
    for bug in subject.known.bugs:
        finding = finding_of(subject, bug, seconds, seed) or {}
        suspects = [(each["file"], each["line"]) for each in finding.get("suspect_lines", ())]
        is_near = [file == bug.file and min(abs(at - n) for n in bug.lines) <= _NEAR for file, at in suspects]
        # A wrong value can first show as a crash or a refusal, and then there is none to ask for.
        has_value = re.match("wrong-(output|simplify)|wrong-verdict (?!.*(REJECTED|invalid))", _told(finding))
        valued = finding if has_value or not bug.wrong_value else finding_of(subject, bug, 0, seed) or {}
        op = (valued.get("computed") or {}).get("op")
        located.append(any(is_near))
        named += [op in bug.ops] * bug.wrong_value
        times += [finding["explain_seconds"]] if "explain_seconds" in finding else []
        origin = "a campaign" if "explain_seconds" in finding else "its own program" if finding else "NOTHING"
        print(
            f"{bug.id} {bug.summary}\n   from {origin}: {'; '.join(finding.get('program', '').splitlines())}"
        )
        print(
            f"   the fix is suspect {is_near.index(True) + 1 if any(is_near) else 'none'} of {len(suspects)}"
        )
        print(f"   computed: {op}" + f", for {' or '.join(bug.ops)}" * bug.wrong_value)
        print(f"   rule: {finding.get('rule') or 'none'}", flush=True)
    if subject.known.bugs[0].file.endswith(".py"):
        at_least(f"share with the fix among the suspects ({sum(located)})", statistics.mean(located), 0.7)
    at_least(f"share of wrong values whose op is named ({sum(named)})", statistics.mean(named), 0.9)
    if times:
        at_most("median seconds to explain", statistics.median(times), 3)


def five_at_a_time(subject: Subject, seconds: float, seed: int) -> None:
    """A bug is found if, with it alone, the compiler fails a reported program that it otherwise passes."""
    met = []
    for ids in subject.known.sets:
        with subject.with_bugs(ids) as copy:
            corpus = copy / "findings"
            found = campaign(corpus, *subject.flags, "--seconds", seconds, "--seed", seed, cwd=copy)[
                "findings"
            ]
            reported = {each["id"] for each in found} - subject.failing(corpus, [])
            shown = {id: sorted(reported & subject.failing(corpus, [id])) for id in ids}
        met.append(all(shown.values()) and len(found) <= 7)
        print(
            f"{len(found)} reports: " + "; ".join(f"{id} {' '.join(shown[id]) or 'NOT FOUND'}" for id in ids),
            flush=True,
        )
    at_least(f"share of sets with all five in at most 7 reports ({sum(met)})", statistics.mean(met), 7 / 8)


@click.command(help=__doc__)
@click.argument("folder", type=click.Path(exists=True, path_type=Path))
@click.option("--only", type=click.Choice(["single", "together"]), help="Run one half.")
@click.option(
    "--hunt", default=60.0, show_default=True, help="Seconds to find one bug. 0 takes its own program."
)
@click.option("--seconds", default=90.0, show_default=True, help="For each set.")
@click.option("--jobs", default=2, show_default=True)
@click.option("--seed", default=1, show_default=True)
def main(folder: Path, only: str | None, hunt: float, seconds: float, jobs: int, seed: int) -> None:
    subject = Subject(folder, jobs)
    if only != "together":
        one_at_a_time(subject, hunt, seed)
    if only != "single":
        five_at_a_time(subject, seconds, seed)


if __name__ == "__main__":
    main()
