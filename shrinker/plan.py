"""The order in which things are tried: big steps first, and each small one only while it can pay."""

import re
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from oracle.diagnostics import Invalid
from oracle.dialect import Dialect
from oracle.program import Program, without_lines
from shrinker.asserts import Expectations
from shrinker.layout import Layout, read_layout
from shrinker.passes import control, dataflow, memory, numbers, parallel, plain, roots, shapes, sugar
from shrinker.printing import ONE_DIGIT_SLOTS, Style, in_walk_order, slots_of, with_slots
from shrinker.problem import Filter, Problem, Stopped, Test
from shrinker.search import BULKY, MOST_QUESTIONS, Pass, Search
from shrinker.size import count_statements, parse, size_of
from shrinker.snapshot import Snapshot
from shrinker.standing import RESULT, Standing
from shrinker.text import enforce_limits, shrink_text

_TRIMS: tuple[Pass, ...] = (
    dataflow.bypass,
    dataflow.fold,
    dataflow.inline_name,
    roots.drop_root,
    memory.simplify_view,
    memory.simplify_storage,
    control.simplify_param,
    control.shorten_loop,
    control.peel_loop,
    parallel.merge_ranges,
    parallel.plain_layout,
    parallel.mma_to_store,
    parallel.simplify_mma,
    parallel.cut_tails,
)
_RARE: tuple[Pass, ...] = (
    roots.observe,
    dataflow.drop_operands,
    shapes.simplify_attributes,
    dataflow.reuse,
    memory.merge_buffers,
    dataflow.fold_one_use,
    sugar.expand_sugar,
    sugar.use_part,
    plain.use_add,
    plain.use_cast,
    plain.use_counter,
    parallel.use_axis,
    parallel.compute_from_axis,
    # Again, since a step that saves no statement, such as a shorter axis, can let a fold save several.
    dataflow.fold,
)
# These make a program larger, and may let it get smaller than before.
_DETOURS: tuple[Pass, ...] = (control.inline_call, sugar.expand_sugar)
# Any but the line break that ends a statement.
_ODD_BLANK = re.compile(rb"\t|\r(?!\n)|\n(?!\s*(%\w+\s*=|#|\Z))")
# Above this many statements, one try at all numbers together costs less than it saves.
MANY_NUMBERS = 12


class Shrunk(NamedTuple):
    source: bytes
    statements: int
    calls: int  # Candidates tested.
    finished: bool  # False if `should_stop` cut it short.


def shrink(
    source: bytes,
    dialect: Dialect,
    test: Test,
    *,
    command: str | None = "run",
    folder: Path | None = None,
    allowed: Filter | None = None,
    should_stop: Callable[[], bool] | None = None,
    on_progress: Callable[[bytes], object] | None = None,
    batch_size: int = 8,
    least_batch: int = 1,
) -> Shrunk:
    """The smallest program found that still fails, given a `source` that does.

    `test` says which of up to `batch_size` candidates fail; if it is lazy, it is read only up to the first.
    Batches start at `least_batch`, which is as many as it can test for the price of one.
    It sees only candidates that `allowed` passes and that the oracle judges, for `command`, as it judges the
    source. With no command any text goes, but one that is too large raises Refused.
    `folder` holds the source's data files.
    """
    if command is None:
        enforce_limits(source, dialect)
    standing = Standing(source, dialect, command, folder)

    def admits(candidate: bytes) -> bool:
        return standing.is_shared_by(candidate) and (allowed is None or allowed(candidate))

    problem = Problem(source, dialect, test, admits, should_stop, on_progress, batch_size, least_batch)
    finished = True
    try:
        _shrink(problem, standing)
    except Stopped:
        finished = False
    return Shrunk(problem.best, count_statements(problem.best, dialect), problem.calls, finished)


def _shrink(problem: Problem, standing: Standing) -> None:
    search = _start_in_normal_form(problem, standing) or _start_as_written(problem, standing)
    if search is None:
        shrink_text(problem)
        return
    if search.snapshot.graph.has_axes and not standing.is_broken:
        # A load can take over the offset of its store only if that is defined first.
        search.try_program(in_walk_order(search.snapshot.program, search.snapshot.roots))
    if not (standing.is_broken and _shrink_with_oracle_first(search)):
        _descend(search)
        _take_detours(search)
        _polish(search)
    _plain_misses(search)
    if isinstance(search.style, Layout):
        _respell(search, search.style)
        shrink_text(problem)
    else:
        _normalise(search)
        if standing.command is None:
            shrink_text(problem, by_bytes=False)


def _start_in_normal_form(problem: Problem, standing: Standing) -> Search | None:
    program = parse(problem.best, standing.dialect)
    if program is None or len({statement.name for statement in program}) < len(program):
        return None
    snapshot = Snapshot(without_lines(program), standing)
    normal = Style(fixed_names=frozenset({RESULT} if snapshot.is_result(RESULT) else ()))
    plainest = normal._replace(closes_slots=len(slots_of(program)) <= ONE_DIGIT_SLOTS)
    styles = [plainest, normal._replace(closes_slots=False, inlines_lists=False)]
    # A failure may need the source to be UTF-16, in which its own text cannot be cut into statements.
    for encoding in ("utf-16-le", "utf-16-be"):
        if problem.best.startswith("\ufeff".encode(encoding)):
            styles += [style._replace(marked_encoding=encoding) for style in styles]
    for style in styles:
        if problem.fails(style.text(program, standing.dialect)):
            return Search(problem, snapshot, style, Expectations(snapshot))
    return None


def _start_as_written(problem: Problem, standing: Standing) -> Search | None:
    # Unless the failure needs the source's encoding, go on with the same spelling in plain UTF-8.
    with suppress(Invalid):
        problem.prefer(standing.dialect.decode(problem.best).encode())
    found = read_layout(problem.best, standing.dialect)
    if found is None:
        return None
    snapshot = Snapshot(without_lines(found[0]), standing)
    return Search(problem, snapshot, found[1], Expectations(snapshot))


def _respell(search: Search, layout: Layout) -> None:
    """Give each statement its normal spelling, unless the failure hangs on its own."""
    program = search.snapshot.program
    for statement in program if len(program) <= BULKY else ():
        plainer = layout.without(statement.name)
        if search.problem.prefer(plainer.text(program, search.snapshot.dialect)):
            layout = plainer
    # The statement that keeps its spelling mostly needs only one of its odd blanks.
    for blank in [*_ODD_BLANK.finditer(search.problem.best)][:MOST_QUESTIONS]:
        best = search.problem.best
        search.problem.prefer(best[: blank.start()] + b" " + best[blank.end() :])


def _shrink_with_oracle_first(search: Search) -> bool:
    """A compiler that misses a rule mostly misses it everywhere, so let the oracle alone shrink first.

    Goes as far along that path as the failure lasts, and says whether that was all the way.
    """
    rehearsal = Search(search.problem.rehearsal(), search.snapshot, search.style, search.expectations)
    _descend(rehearsal)
    _polish(rehearsal)
    path = rehearsal.history
    reached, lost = 0, len(path)
    step = lost - 1
    while reached < step:
        if search.try_program(path[step]):
            reached = step
        else:
            lost = step
        step = (reached + lost) // 2
    return reached == len(path) - 1


def _descend(search: Search) -> None:
    """Each tier runs only when those before it have nothing left."""
    tiers = (_bisect, _cut, _trim, _try_rare_passes)
    level = 0
    while level < len(tiers):
        before = len(search.snapshot.program)
        tiers[level](search)
        level = 0 if level and len(search.snapshot.program) < before else level + 1


def _bisect(search: Search) -> None:
    roots.drop_dead_code(search)
    roots.drop_roots(search)
    dataflow.halve_wide_stacks(search)
    roots.move_roots_upstream(search)
    _close_slots(search)
    dataflow.inline_names(search)
    search.repeat(parallel.make_loops_plain, parallel.shrink_blocks)


def _close_slots(search: Search) -> None:
    """Only once few are left, or a failure that needs a high slot would keep every buffer below that."""
    style, snapshot = search.style, search.snapshot
    if isinstance(style, Style) and len(slots_of(snapshot.program)) <= ONE_DIGIT_SLOTS:
        closing = style._replace(closes_slots=True)
        if style != closing and search.problem.fails(closing.text(snapshot.program, snapshot.dialect)):
            search.style = closing


def _cut(search: Search) -> None:
    dataflow.fold_by_halves(search)
    memory.splice_stores(search)
    search.exhaust(control.inline_call, memory.splice_store, control.fix_counter, parallel.observe_in_loops)


def _trim(search: Search) -> None:
    # The dtype is settled first, because changing it makes every edit that was lost look new.
    search.repeat(plain.use_integers)
    search.exhaust(*_TRIMS)
    search.repeat(parallel.shrink_blocks, control.close_param_slots, shapes.shorten_axes, shapes.drop_axes)


def _try_rare_passes(search: Search) -> None:
    search.exhaust(*_RARE)


def _take_detours(search: Search) -> None:
    for edits_of in _DETOURS:
        home = search.snapshot
        edit = {name: new for s in home.program for one in edits_of(home, s) for name, new in one.items()}
        if edit and len(home.program) <= BULKY and search.try_program(search.edited(edit)):
            _descend(search)
            if size_of(search.snapshot.program) >= size_of(home.program):
                search.move_to(home)


def _polish(search: Search) -> None:
    """Simplify the numbers, and end only when no statement can go from the program as it then is."""
    while True:
        if len(search.snapshot.program) > MANY_NUMBERS:
            search.attempt(numbers.settle_all(search.snapshot))
        if len(search.snapshot.program) <= BULKY:
            search.exhaust(numbers.simplify_numbers)
        search.repeat(numbers.simplify_repeated)
        search.exhaust(memory.simplify_storage)
        before = search.snapshot
        search.forget()
        search.exhaust(roots.drop_root, memory.splice_store, dataflow.bypass, dataflow.inline_name)
        while roots.delete_one_statement(search):
            pass
        if search.snapshot is before:
            return
        _descend(search)


def _plain_misses(search: Search) -> None:
    plainest = search.expectations.plainest()
    program = plainest.restore(search.snapshot)
    if len(program) <= len(search.snapshot.program) and search.try_program(program):
        search.expectations = plainest


def _normalise(search: Search) -> None:
    def numbered(program: Program) -> Program:
        return with_slots(program, slots_of(program))

    program = search.snapshot.program
    ordered = in_walk_order(program, search.snapshot.roots)
    any(map(search.try_program, (numbered(ordered), ordered, numbered(program))))
    search.problem.prefer(search.text(search.snapshot.program))
