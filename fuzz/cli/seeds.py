"""Reading the folder of `--seeds`."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from fuzz.cli.files import as_graded, load, refuse_official, tests_in
from fuzz.cli.terminal import echo
from fuzz.doctor.judging import with_language
from fuzz.doctor.profile import Profile
from fuzz.doctor.setup import Options, prepare
from fuzz.errors import SetupError
from fuzz.process import join_command
from fuzz.source import Source
from fuzz.text import safe
from oracle.diagnostics import Invalid
from oracle.dialects import get_dialect
from oracle.limits import Refused

# A larger test costs as much as dozens of others.
_MOST_BYTES = 20_000


def _skip(path: Path, why: object) -> None:
    echo(safe(f"skipped the seed {path}: {why}"), err=True)


def read_seeds(options: Options) -> dict[Path, Source]:
    """Those that cannot be read are named. Raises SetupError if that leaves none."""
    if options.seeds is None:
        return {}
    folder, seeds = Path(options.seeds), {}
    if not folder.exists():
        raise SetupError(f"--seeds {folder} does not exist: check the path")
    for path in tests_in([folder]):
        try:
            # The dialect only says how to find its data files.
            source = load(path, options.dialect or "classic", None, options.confined_to).source
            if len(source.data) > _MOST_BYTES:
                raise Refused(f"it has over {_MOST_BYTES:,} bytes")
            seeds[path] = as_graded(source, get_dialect("classic"))
        except (SetupError, Refused) as error:
            _skip(path, error)
    if not seeds:
        raise SetupError(f"no test in {folder} can be read")
    return seeds


def prepare_with_seeds(options: Options, jobs: int | None = None, corpora: Sequence[Path] = ()) -> Profile:
    """As `prepare`, with the seeds that suit the compiler, and all that they and any judge teach."""
    seeds, profile = read_seeds(options), prepare(options, jobs, corpora)
    if options.judge is not None:
        return with_language(profile, seeds, options.week, _skip)
    dialect, usable = profile.target.dialect, []
    for path, source in seeds.items():
        if options.dialect is None:
            refuse_official(
                path, source.data, options.compiler, f"campaign --seeds {join_command(str(options.seeds))}"
            )
        try:
            names = [statement.name for statement in dialect.parse(dialect.decode(source.data))]
            if not 0 < len(names) == len(set(names)):
                raise Refused("it binds no name, or one name twice")
            usable.append(source)
        except (Invalid, Refused) as error:
            _skip(path, error)
    if seeds and not usable:
        raise SetupError(f"no test in {options.seeds} can be read as the {dialect.name} dialect")
    return replace(profile, seeds=tuple(usable))
