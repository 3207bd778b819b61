"""What the README, the API page and the help say, tried."""

import os
import re
import subprocess
import sysconfig
from importlib import import_module
from pathlib import Path

import click
import pytest

from fuzz.checks.failure import KINDS
from fuzz.checks.outcome import REASONS
from fuzz.cli import cli
from oracle import DIALECT_NAMES, RULES, get_dialect

ROOT = Path(__file__).parents[1]
README = (ROOT / "README.md").read_text(encoding="utf-8")
API = (ROOT / "docs" / "api.md").read_text(encoding="utf-8")


@pytest.fixture(autouse=True)
def fuzz_on_the_path(monkeypatch):
    monkeypatch.setenv("PATH", f"{sysconfig.get_path('scripts')}{os.pathsep}{os.environ['PATH']}")


@pytest.mark.parametrize("line", re.findall(r"^    (?:.*/)??fuzz (campaign .*)", README, re.MULTILINE))
@pytest.mark.slow
def test_the_readmes_campaigns_run(fuzz, script, line):
    script('fuzz oracle "$@"')
    is_planted = "mutants" in line
    ran = fuzz(f"{line} --seed 1 {'--seconds 600' if is_planted else '--programs 12'}")
    assert ran.code == is_planted and f"\n{'1 finding:' if is_planted else '0 findings'}" in ran.out
    assert "\n0 programs" not in ran.out


def test_the_readmes_finding_is_real(fuzz, tmp_path):
    (shown,) = re.findall(r"```\n(.*?)```", README, re.DOTALL)
    (tmp_path / "a.uir").write_text("\n".join(re.findall(r"^    (%.*?)(?: +<-.*)?$", shown, re.MULTILINE)))
    control = (ROOT / "tests" / "control" / "mlc.py").read_text()
    (tmp_path / "mlc.py").write_text(control.replace("return a - b * quotient(a, b)", "return a % b"))
    said = fuzz("check a.uir --compiler 'python mlc.py' --week 1 --only run").out
    assert all(line in said for line in shown.splitlines()[1:-1])


def test_the_api_page_names_what_each_module_exports():
    rows = re.findall(r"^\| `([\w.]+)` \|.*\| (.*) \|$", API, re.MULTILINE)
    assert len(rows) > 1
    for module, names in rows:
        assert re.findall(r"`(\w+)`", names) == import_module(module).__all__


def test_the_api_pages_example_runs():
    (example,) = re.findall(r"```python\n(.*?)```", API, re.DOTALL)
    names = {}
    exec(example, names)
    assert b"mul" in names["smallest"].source


def command_lines(command, words=()):
    yield " ".join(words)
    for name, inner in command.commands.items() if isinstance(command, click.Group) else ():
        yield from command_lines(inner, (*words, name))


@pytest.mark.parametrize("words", list(command_lines(cli)))
def test_every_help_has_an_example(fuzz, words):
    ran = fuzz(f"{words} --help")
    assert ran.code == 0 and re.search(r"Example:\s+fuzz ", ran.out)


@pytest.mark.parametrize(
    "page", [*sorted(ROOT.glob("*.md")), *sorted(ROOT.glob("docs/*.md"))], ids=lambda p: p.name
)
def test_every_link_leads_to_a_page_and_a_heading(page):
    broken = []
    for path, anchor in re.findall(r"\]\((?!http)([\w./-]*)#?([\w-]*)\)", page.read_text(encoding="utf-8")):
        target = page.parent / path if path else page
        headings = re.findall(r"^#+ (.*)", target.read_text("utf-8", "replace"), re.MULTILINE)
        if anchor and anchor not in [
            re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings
        ]:
            broken.append(f"{path}#{anchor}")
    assert broken == []


def test_the_rules_page_states_each_rule_and_its_dialects():
    def row(name, rule):
        having = [each for each in DIALECT_NAMES if any(name in get_dialect(each, w).rules for w in (1, 2))]
        return f"| `{name}` | {', '.join(having) or 'neither'} | {rule.week} | {rule.sentence} |"

    page = (ROOT / "docs" / "rules.md").read_text(encoding="utf-8")
    assert re.findall(r"^\| `.*", page, re.MULTILINE) == [row(*each) for each in RULES.items()]


def names_in_table(page, heading):
    section = (
        (ROOT / "docs" / page).read_text(encoding="utf-8").partition(f"## {heading}\n")[2].split("\n## ")[0]
    )
    return sorted(
        name
        for cell in re.findall(r"^\| (`.*?) \|", section, re.MULTILINE)
        for name in re.findall(r"`(.*?)`", cell)
    )


def test_the_manual_explains_each_kind_of_failure_and_each_reason():
    assert names_in_table("checks.md", "Kinds of finding") == sorted(KINDS)
    assert names_in_table("outcomes.md", "Reasons") == sorted(REASONS)


def test_the_architecture_page_names_only_files_that_exist():
    paths = re.findall(r"`([\w.]+/[\w./]*)`", (ROOT / "docs" / "architecture.md").read_text(encoding="utf-8"))
    assert len(paths) > 20 and [path for path in paths if not (ROOT / path).exists()] == []


@pytest.mark.parametrize(
    "shell", re.findall(r"_FUZZ_COMPLETE=(\w+)_source", (ROOT / "docs" / "systems.md").read_text("utf-8"))
)
def test_each_shell_completes_a_flag(shell):
    def said(**variables):
        return subprocess.check_output(["fuzz"], env=os.environ | variables, text=True)

    assert f"{shell}_complete" in said(_FUZZ_COMPLETE=f"{shell}_source")
    last = "--comp" if shell == "fish" else "2"
    assert "--compiler" in said(
        _FUZZ_COMPLETE=f"{shell}_complete", COMP_WORDS="fuzz campaign --comp", COMP_CWORD=last
    )
