"""The parts of `fuzz generate` that run other compilers: `--against` and `--judge`."""

import itertools
from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace

from fuzz.campaign.hunting import hunt
from fuzz.campaign.settings import settings_for
from fuzz.checks.commands import RUN
from fuzz.checks.generated import GeneratedTest, as_test
from fuzz.checks.handing_in import are_fit
from fuzz.checks.harness import Harness, Target
from fuzz.checks.judged_tests import exact_tests
from fuzz.choices import seeded
from fuzz.cli.seeds import prepare_with_seeds
from fuzz.cli.terminal import echo
from fuzz.compilers.in_process import BuiltInCompiler
from fuzz.doctor.setup import Options
from fuzz.errors import SetupError
from fuzz.findings.finding import from_trivial_file
from fuzz.process import scratch_dir
from fuzz.text import plural, safe
from fuzz.workers import LocalPool

# Aimed tests are numbered from here, apart from the drawn ones.
_FIRST_AIMED = 9000
_MOST_GENERATIONS = 50


def aimed_tests(
    options: Options, commands: Sequence[str], seconds: float
) -> tuple[list[Target], list[GeneratedTest]]:
    """Each compiler as a target, and the reproducers of a campaign against it that the course would take."""
    rivals, tests, numbers = [], list[GeneratedTest](), itertools.count(_FIRST_AIMED)
    for command in commands:
        own = replace(options, compiler=command)
        profile = prepare_with_seeds(own)
        rivals.append(target := profile.target.demanding(refused={}))
        settings = settings_for(profile.target, own, profile.seeds, profile.lacking)
        with scratch_dir() as folder, closing(LocalPool()) as pool:
            found = hunt(settings, seconds, pool, folder / "findings")
        found += [from_trivial_file(target, *each) for each in profile.sightings if not each.is_flaky]
        echo(safe(f"{command}: {plural(len(found), 'reproducer')} in {seconds:g} seconds"), err=True)
        with Harness(target if target.judge else replace(target, compiler=BuiltInCompiler())) as harness:
            small = [as_test(next(numbers), harness.case(each.source), each.command) for each in found]
            tests += itertools.compress(small, are_fit(harness, small))
    return rivals, tests


def judged_tests(options: Options, count: int) -> tuple[Target, list[GeneratedTest]]:
    """Tests in the language of the judge, which stands in for the compiler that the doctor needs."""
    target = prepare_with_seeds(replace(options, compiler=options.judge)).target
    tests: dict[bytes, GeneratedTest] = {}
    with Harness(target) as harness:
        for cases in exact_tests(harness, seeded(options.seed), _MOST_GENERATIONS + count // 10):
            for case in cases:
                tests.setdefault(case.source.data, as_test(len(tests), case, RUN))
            if len(tests) >= count:
                return target, [*tests.values()][:count]
    raise SetupError(f"only {plural(len(tests), 'test')} could be made with this judge: give it more --seeds")
