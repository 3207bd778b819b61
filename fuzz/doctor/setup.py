"""From what the user asked for to a target that is known to be testable."""

from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path

from corpus.places import DEFAULT_CORPUS, grades_holding
from fuzz.checks.commands import COMMANDS, RENDER, RENDER_CUDA
from fuzz.checks.fairness import Demands
from fuzz.checks.harness import Target
from fuzz.compilers.compiler import BUILD_SECONDS, ProcessCompiler
from fuzz.doctor.building import build
from fuzz.doctor.diagnosis import diagnose
from fuzz.doctor.judging import examine_judge
from fuzz.doctor.profile import Profile
from fuzz.errors import SetupError
from fuzz.native import NoCCompiler, Toolchain, checked_toolchain
from fuzz.native.parallel import find_gpu, why_no_cuda, why_no_threads
from fuzz.process import Sandbox, join_command, require_scratch_space
from fuzz.process.grants import lies_in, real
from fuzz.source import TRIVIAL
from oracle.dialects import dialect_for, get_dialect, week_problem
from oracle.features import feature_weeks, features_up_to
from oracle.ops import DEFAULT_WEEK

_MOST_THREADS = 4
_GCC_BLIND_SPOT = (
    "some undefined behaviour: gcc sees less of it than clang, which the grader prefers. "
    "It folds (a + 1) > a without a check. Install clang to see it all."
)


@dataclass(frozen=True)
class Options:
    """Each field is a flag, and a key of the campaign state. None means that the doctor decides."""

    compiler: str | None = None
    dialect: str | None = None
    week: int | None = None
    seed: int = 0
    only: tuple[str, ...] = ()  # Empty for all commands.
    skip_ops: tuple[str, ...] = ()
    disputed: bool = False
    stress: bool = False
    cc: str | None = None
    wrap: str | None = None
    reference: str | None = None
    family: str | None = None
    budgets: bool = False
    confine: bool = False
    allow: tuple[str, ...] = ()
    env: tuple[str, ...] = ()
    build: str | None = None
    seeds: str | None = None
    judge: str | None = None
    gpu: bool = False

    @property
    def commands(self) -> tuple[str, ...]:
        return tuple(name for name in COMMANDS if name in (self.only or COMMANDS))

    @property
    def deciding_flags(self) -> tuple[str, ...]:
        """Those besides --compiler that decide what fails, and what it is run in."""
        valued = {"--dialect": self.dialect, "--week": self.week, "--cc": self.cc, "--wrap": self.wrap}
        pairs = [*valued.items(), *(("--allow", each) for each in self.allow)]
        pairs += [("--env", each) for each in self.env]
        words = [str(word) for pair in pairs if pair[1] is not None for word in pair]
        return (*words, *["--budgets"] * self.budgets, *["--confine"] * self.confine, *["--gpu"] * self.gpu)

    @property
    def confined_to(self) -> Path | None:
        return real(Path.cwd()) if self.confine else None

    def sandbox(self, corpora: Sequence[Path] = ()) -> Sandbox:
        """Under --confine the working folder is the compiler's own, less `corpora`."""
        sandbox, folder = Sandbox.named(self.wrap), self.confined_to
        if folder is None:
            if self.allow:
                raise SetupError("--allow widens what --confine grants: give both, or neither")
            return sandbox.cleaned(self.env, (), self.cc) if self.env else sandbox
        corpora = corpora or [*filter(Path.exists, [DEFAULT_CORPUS])]
        inside = [each for each in corpora if lies_in(each.absolute(), [folder]) and ".." not in each.parts]
        paths = (path for each in inside for path in (each, *each.parents, *each.rglob("*")))
        if link := next(filter(Path.is_symlink, paths), None):
            raise SetupError(f"{link} is a link in the compiler's folder: name another --corpus")
        kept = tuple(map(real, corpora))
        # A graded student's corpus lies two folders below the answers.
        grades = tuple(filter(None, map(grades_holding, kept)))
        sandbox = replace(sandbox, folder=folder, read_only=kept, private=grades)
        return sandbox.cleaned(self.env, self.allow, self.cc).confined()


def prepare(
    options: Options, jobs: int | None = None, corpora: Sequence[Path] = (), *, is_for_replay: bool = False
) -> Profile:
    """Examine the compiler, any judge, and the C compiler. Raises SetupError if testing cannot start.

    Only a replay of a compiler for the official course needs no judge, since findings hold their answers.
    """
    require_scratch_space()
    if options.week is not None and (problem := week_problem(options.dialect, options.week)):
        raise SetupError(problem)
    sandbox, gpu = options.sandbox(corpora), find_gpu() if options.gpu else None
    flags, judge = options.deciding_flags, options.judge is not None and _judge(options)
    if judge:
        options = replace(options, only=("run",), dialect=options.dialect or judge.dialect_name)
    build(options.build, sandbox)
    with ThreadPoolExecutor(1) as background:
        may_build = options.week != 1 and any(COMMANDS[name].builds_kernels for name in options.commands)
        toolchain = background.submit(checked_toolchain, options.cc, sandbox) if may_build else None
        profile = _profile(options, sandbox, threads=1 if jobs == 1 else _MOST_THREADS)
        if (form := profile.target.demands.official_form) and not is_for_replay:
            raise SetupError(
                f"{options.compiler} accepts {form}, which only the official course's language has: "
                + cure_for_official(options.compiler)
            )
        profile.target = replace(profile.target, judge=judge or None, gpu=gpu)
        _leave_out_what_cannot_be_tested(profile)
        demands = profile.target.demands
        if gpu and RENDER_CUDA.name not in {*demands.commands, *demands.broken}:
            raise SetupError("--gpu is for render-cuda, which is not being tested: it comes in week 8")
        if toolchain:
            _add_toolchain(profile, toolchain)
    if options.reference is not None:
        how = {"sandbox": sandbox, "runs_alone": jobs == 1}
        reference = ProcessCompiler.named(options.reference, "--reference", **how)
        # This fails now if it cannot start, and not at the first finding.
        reference.call(profile.target.dialect.contract.verdict_command, [TRIVIAL], BUILD_SECONDS)
        profile.target = replace(profile.target, reference=reference)
    profile.confinement = str(sandbox) if options.confine else None
    return replace(profile, target=replace(profile.target, flags=flags))


def cure_for_official(compiler: str | None, command: str = "campaign --seeds tests") -> str:
    words = f"fuzz {command} --compiler {join_command(compiler or './compile')} --judge ./oracle"
    return f"we do not know its rules, so name the course's oracle, as in `{words}`; or insist with --dialect"


def _judge(options: Options) -> Target:
    """It is the user's or the teacher's own choice, and so is not confined."""
    if options.compiler is None:
        raise SetupError("--judge needs a compiler to judge: name yours with --compiler")
    if options.only and "run" not in options.only:
        raise SetupError("a judge gives verdicts and nothing else: leave out --only")
    if options.family or options.stress:
        raise SetupError(
            f"--{'family' if options.family else 'stress'} needs our own oracle: leave it out, or --judge"
        )
    return examine_judge(ProcessCompiler.named(options.judge or "", "--judge"), options.dialect)


def _profile(options: Options, sandbox: Sandbox, threads: int) -> Profile:
    demands = Demands(
        options.commands, frozenset(options.skip_ops), options.disputed, is_judged=options.judge is not None
    )
    if options.compiler is None:
        # The built-in compiler takes the reference's side of every dispute, so nothing need be left out.
        demands = replace(demands, includes_disputed=True)
        return Profile(
            Target(options.dialect or dialect_for(options.week), options.week or DEFAULT_WEEK, demands)
        )
    compiler = ProcessCompiler.named(options.compiler, sandbox=sandbox, runs_alone=threads == 1)
    dialect, week = options.dialect, options.week
    return diagnose(
        compiler, dialect, week, demands, cc=options.cc, keeps_budgets=options.budgets, threads=threads
    )


def _leave_out_what_cannot_be_tested(profile: Profile) -> None:
    target, demands = profile.target, profile.target.demands
    known = feature_weeks(get_dialect(target.dialect_name))
    if demands.official_form:
        profile.target = target.demanding(asked=("run",))
        return
    if unknown := demands.skipped - known.keys():
        raise SetupError(f"there is no op {min(unknown)!r} to skip; choose from {', '.join(sorted(known))}")
    too_early = [name for name in demands.asked if COMMANDS[name].first_week(target.dialect) > target.week]
    idle = {name: COMMANDS[name].needs & demands.skipped for name in demands.asked if name not in too_early}
    profile.untested += [f"{name}, which needs {', '.join(sorted(ops))}" for name, ops in idle.items() if ops]
    profile.target = target.demanding(asked=tuple(name for name, ops in idle.items() if not ops))
    if not profile.target.demands.commands and not profile.sightings:
        reasons = "; ".join([*profile.untested, *(f"week {target.week} has no {name}" for name in too_early)])
        raise SetupError(f"--only {','.join(demands.asked)} leaves nothing to test: {reasons}")


def _add_toolchain(profile: Profile, finding: Future[Toolchain]) -> None:
    """Without a C compiler, the commands that print no C are tested all the same."""
    demands = profile.target.demands
    # A command that is broken today is still run on the saved findings.
    building = [
        name
        for name, each in COMMANDS.items()
        if each.builds_kernels and name in {*demands.commands, *demands.broken}
    ]
    if not building:
        return
    try:
        toolchain = finding.result()
    except NoCCompiler as error:
        unbuildable = dict.fromkeys(building, str(error))
    else:
        profile.target = replace(profile.target, toolchain=toolchain)
        profile.untested += _blind_spots(toolchain)
        has_threads = "thread" in features_up_to(profile.target.dialect, profile.target.week)
        if has_threads and RENDER.name in building and (unwatched := why_no_threads(toolchain)):
            profile.untested.append(f"races in render, since {unwatched}")
        why = RENDER_CUDA.name in building and why_no_cuda(toolchain)
        unbuildable = {RENDER_CUDA.name: why} if why else {}
    profile.target = profile.target.demanding(unbuildable=unbuildable)
    for why in set(unbuildable.values()):
        if not profile.target.demands.commands:
            raise SetupError(why)
        profile.untested.append(f"{' and '.join(unbuildable)}, since {why}")


def _blind_spots(toolchain: Toolchain) -> list[str]:
    lacking = f"hidden memory errors, since AddressSanitizer does not work here; {toolchain.sanitizer_cure}"
    return [_GCC_BLIND_SPOT] * (toolchain.name == "gcc") + [lacking] * (not toolchain.has_strict_build)
