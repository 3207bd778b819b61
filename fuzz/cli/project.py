"""`uirfuzz.toml`: the flags that a project would otherwise give with every command."""

import json
import re
from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

from corpus.entry import RECORD_FILE
from corpus.places import grades_holding
from fuzz.errors import SetupError

FILE = Path("uirfuzz.toml")
_SETTINGS: dict[str, Any] = {
    **dict.fromkeys(
        ("compiler", "build", "dialect", "corpus", "cc", "wrap", "reference", "judge", "seeds"), str
    ),
    **dict.fromkeys(("week", "jobs"), int),
    **dict.fromkeys(("only", "skip-ops"), str | list[str]),
    **dict.fromkeys(("disputed", "budgets", "gpu"), bool),
}
# What the folder of a corpus, or of one finding, holds and a project's does not.
_IN_A_CORPUS = ("status.jsonl", RECORD_FILE, f"*-??????/{RECORD_FILE}")


class ProjectCommand(click.Command):
    """A command whose flags default to the settings in the working folder's `uirfuzz.toml`.

    Under --confine the folder is another's, and so the file is not read.
    """

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        if not FILE.is_file():
            return super().parse_args(ctx, args)
        typed = self.make_parser(ctx).parse_args([*args])[0]
        skips_file = {*ctx.help_option_names, "--confine"}.intersection(args)
        if not skips_file and not _may_be_anothers(typed.get("corpus")):
            ctx.default_map = settings = _read()
            if typed.get("compiler") != settings.get("compiler") and isinstance(typed.get("compiler"), str):
                # The file's build is that of the file's compiler.
                settings.pop("build" if "compiler" in settings else "", None)
        try:
            return super().parse_args(ctx, args)
        except click.BadParameter as error:
            name = str(error.param and error.param.name)
            if name not in (ctx.default_map or ()) or isinstance(typed.get(name), str):
                raise
            raise _bad_setting(name.replace("_", "-"), error.message) from None


def is_typed(name: str) -> bool:
    """Whether the flag was on the command line."""
    return click.get_current_context().get_parameter_source(name) == ParameterSource.COMMANDLINE


def write(named: dict[str, str | None], week: int | None) -> None:
    """Never replaces a file. A JSON string is a TOML string too."""
    lines = [f"{key} = {json.dumps(value, ensure_ascii=False)}\n" for key, value in named.items() if value]
    lines += [f"week = {week}  # Raise it each week, or delete the line to have the week detected.\n"] * bool(
        week
    )
    with FILE.open("x", encoding="utf-8") as file:
        file.writelines(lines)


def _may_be_anothers(corpus: object) -> bool:
    """The file names commands to run, so it is not read in a corpus, nor to replay a graded finding."""
    is_graded = isinstance(corpus, str) and grades_holding(Path(corpus)) is not None
    return is_graded or any(any(Path().glob(pattern)) for pattern in _IN_A_CORPUS)


def _text() -> str:
    return FILE.read_text(encoding="utf-8-sig")


def _read() -> dict[str, Any]:
    import msgspec

    try:
        table = msgspec.toml.decode(_text())
    except (OSError, ValueError, msgspec.DecodeError) as error:
        raise SetupError(f"cannot read {FILE} as TOML in UTF-8: {error}") from None
    settings = {}
    for key, given in table.items():
        try:
            value = msgspec.convert(given, _SETTINGS[key.replace("_", "-")])
        except KeyError:
            raise _bad_setting(key, f"there is no such setting; choose from {', '.join(_SETTINGS)}") from None
        except msgspec.ValidationError as error:
            raise _bad_setting(key, str(error)) from None
        settings[key.replace("-", "_")] = ",".join(value) if isinstance(value, list) else value
    return settings


def _bad_setting(key: str, problem: str) -> SetupError:
    spelled = re.compile(r"""[\s"'\[]*""" + re.escape(key).replace(r"\-", "[-_]") + r"\b")
    line = next((at for at, line in enumerate(_text().splitlines(), start=1) if spelled.match(line)), 1)
    return SetupError(f"{FILE} line {line}, {key!r}: {problem}")
