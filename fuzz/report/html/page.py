"""From a folder to its page."""

import os
from importlib import metadata
from pathlib import Path
from typing import NamedTuple

import jinja2
from markupsafe import Markup

from corpus import Damaged
from corpus.record import is_id
from fuzz.campaign.state import STATUS_FILE
from fuzz.errors import SetupError
from fuzz.grading.results import RESULTS_FILE
from fuzz.report.html.classroom import class_page
from fuzz.report.html.corpus_page import corpus_page
from fuzz.report.html.student import spelled_mark
from fuzz.text import plural, safe

_LONGEST_TEXT = 10_000


class Report(NamedTuple):
    html: str
    contents: str  # In a few words.
    damaged: list[Damaged]


def build_report(folder: Path) -> Report:
    if os.path.isfile(folder / RESULTS_FILE):
        graded = class_page(folder)
        return Report(
            render_page("class.html", graded), plural(len(graded.students), "student"), graded.damaged
        )
    if not _is_corpus(folder):
        raise SetupError(
            safe(f"{folder} holds neither findings nor a class's results: ")
            + "name the folder that `fuzz campaign` or `fuzz grade` wrote"
        )
    found = corpus_page(folder)
    return Report(
        render_page("corpus.html", found), found.headline if found.findings else "0 findings", found.damaged
    )


def _is_corpus(folder: Path) -> bool:
    try:
        names = os.listdir(folder)
    except OSError as error:
        cure = "run a campaign first, or name its corpus"
        raise SetupError(safe(f"cannot read {folder} ({error.strerror}): {cure}")) from None
    # The corpus of a student with no bugs is empty, but for a page that was written there before.
    is_empty = all(name.startswith(".") or name.endswith(".html") for name in names)
    return is_empty or any(name == STATUS_FILE or is_id(name) for name in names)


def _visible(value: object) -> object:
    """Every value that a template prints passes here, so no control character or bidi override gets by."""
    return safe(value, _LONGEST_TEXT) if isinstance(value, str) and not isinstance(value, Markup) else value


def render_page(template: str, page: object) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        finalize=_visible,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters |= {"plural": plural, "number": "{:,}".format, "mark": spelled_mark}
    return environment.get_template(template).render(page=page, version=metadata.version("uirfuzz"))
