"""Faults in slots, versions and stores, and cycles."""

from fuzz.generate.faults import closing
from fuzz.generate.faults.patch import Patch, Term
from fuzz.generate.faults.table import fault
from oracle.dialect import Dialect
from oracle.graph import slot_of

MEMORY = "buffer shrink load store after"
LOOPS = f"{MEMORY} range end"


def _runs_listed_effects_inside(dialect: Dialect) -> bool:
    return "loops-not-nested" in dialect.rules


def some_version(p: Patch) -> Term:
    """Four i32 elements that no store targets yet."""
    return p.overwritten(p.storage(), p.choices.pick([0, 0, 1, 2]))


@fault("duplicate-slot", weight=10, needs="buffer")
def slot_taken(p: Patch) -> None:
    if p.graph.buffers and p.choices.chance(0.7):
        other = p.choices.pick(p.graph.buffers)
        slot, dtype, size = slot_of(other), other.dtype, other.size
    else:
        slot, dtype, size = p.fresh_slot(), p.some_dtype(), 2
        p.buffer(dtype, size, slot=slot)
    if p.choices.chance(0.5):
        dtype, size = p.some_dtype(), p.choices.between(1, 3)
    p.buffer(dtype, size, slot=slot)
    if p.choices.chance(0.2):
        p.lines[-1].set("slot", f"0{slot}")


def _two_stores(p: Patch, version: Term, first_offset: Term | int) -> list[Term]:
    """To the same element or to different ones, with different values so that they do not merge."""
    window = p.view(version, 1, (3,)) if p.choices.chance(0.3) else version
    return [p.put(version, first_offset, 1), p.put(window, p.choices.below(3), 2)]


@fault("two-stores-one-version", weight=10, needs=MEMORY)
def version_stored_twice(p: Patch) -> None:
    version = some_version(p)
    for effect in _two_stores(p, version, p.choices.below(4)):
        p.after(version, effect)


@fault("two-stores-one-version", weight=8, needs=MEMORY)
def version_in_use_stored_again(p: Patch) -> None:
    targets = {node.version for node in p.graph.nodes if node.op == "store"}
    versions = [term for term, node in p.above if node in targets]
    p.require(versions)
    version = p.choices.pick(versions)
    stored = p.element(p.buffer(version.dtype, 1))
    p.put(version, p.choices.below(version.shape[0]), stored)


@fault("two-stores-one-version", weight=6, needs=LOOPS)
def version_stored_twice_in_a_loop(p: Patch) -> None:
    version, counter = some_version(p), p.counter()
    if p.choices.chance(0.3):
        effects = _two_stores(p, version, counter)
    else:
        effects = [p.put(version, counter, 1), p.put(version, p.op("add", counter, 2), 2)]
    p.after(version, p.end(effects, counter))


@fault("two-stores-one-version", weight=3, needs=LOOPS)
def version_stored_in_two_loops(p: Patch) -> None:
    version = some_version(p)
    for _ in range(2):
        p.after(version, filling_loop(p, version))


def filling_loop(p: Patch, version: Term) -> Term:
    counter = p.counter(p.choices.between(1, 4))
    return p.end([p.put(version, counter)], counter)


@fault("after-wrong-store", weight=6, needs=MEMORY)
def after_with_a_store_elsewhere(p: Patch) -> None:
    effect = p.put(some_version(p))
    p.after(some_version(p), effect)
    if p.choices.chance(0.5):
        p.note(effect)


@fault("after-wrong-store", weight=8, needs=MEMORY)
def after_with_a_store_to_another_version(p: Patch) -> None:
    old = some_version(p)
    first = p.put(old)
    new = p.after(old, first)
    if p.choices.chance(0.6):
        p.after(p.overwritten(new, p.choices.below(2)), first)
    else:
        p.after(old, p.put(new, 1))


@fault("store-never-sequenced", weight=12, needs=MEMORY)
def store_without_after(p: Patch) -> None:
    version = some_version(p)
    p.abandon(p.store(version) if p.choices.chance(0.3) else p.put(version, 1))
    p.note(version)


@fault("store-never-sequenced", weight=4, needs=LOOPS)
def loop_without_after(p: Patch) -> None:
    p.abandon(filling_loop(p, some_version(p)))


def _offset_from(p: Patch, version: Term) -> Term:
    """In 0..3, and not to be had before `version` is."""
    if p.choices.chance(0.3):
        version = p.overwritten(version)
    loaded = p.element(version, p.choices.below(4))
    if p.choices.chance(0.3):
        loaded = p.relayed(p.storage(), loaded)
    form = p.choices.below(5)
    if form == 0:
        return p.op("mul", loaded, 0)
    if form == 1:
        return p.op("cast", p.op("cmplt", loaded, 2), dtype="i32")
    if form == 2:
        return p.op("where", p.op("cmplt", 1, loaded), 3, 0)
    if form == 3 and not loaded.open:
        loaded = p.call(p.param_on(0, "i32"), loaded)
    return p.op("mod", p.op("max", loaded, 0), 4)


@fault("ordering-cycle", weight=18, needs=MEMORY)
def old_load_needs_a_later_version(p: Patch) -> None:
    """A ring of storages. Each is read, in its old version, at an offset from the next one's new version."""
    olds = [some_version(p) for _ in range(p.choices.pick([1, 1, 1, 2, 2, 3]))]
    news = []
    for old in olds:
        by_loop = p.has("range", "end") and p.choices.chance(0.25)
        news.append(p.after(old, filling_loop(p, old) if by_loop else p.put(old, 1)))
    for old, new in zip(olds, [*news[1:], news[0]], strict=True):
        p.element(old, _offset_from(p, new))


@fault("ordering-cycle", weight=3, needs=LOOPS)
def loop_over_an_old_version_needs_a_later_one(p: Patch) -> None:
    old = some_version(p)
    counter = p.counter(_offset_from(p, p.overwritten(old)))
    # Only live nodes are scheduled.
    closing.out_of_loops(p, [p.element(old, counter)])


@fault("ordering-cycle", weight=3, needs=LOOPS)
def loop_reads_an_old_version_and_a_new_one(p: Patch) -> None:
    old = some_version(p)
    new = p.after(old, filling_loop(p, old) if p.choices.chance(0.5) else p.put(old))
    counter = p.counter()
    stale = p.element(old, counter)
    if p.choices.chance(0.5):
        p.put(new, counter, stale)
    else:
        closing.out_of_loops(p, [p.op("add", stale, p.element(new, counter))])


@fault("ordering-cycle", weight=4, needs=LOOPS)
def cycle_inside_a_loop(p: Patch) -> None:
    old, output, counter = some_version(p), p.storage(), p.counter()
    effect = p.put(old, counter)
    fresh = p.element(p.after(old, effect), counter)
    stale = p.element(old, p.op("mod", p.op("max", fresh, 0), 4))
    loop = p.end([effect, p.put(output, counter, stale)], counter)
    p.after(old, loop)
    p.after(output, loop)


@fault("ordering-cycle", weight=2, needs=LOOPS, when=_runs_listed_effects_inside)
def value_from_inside_and_after_a_loop(p: Patch) -> None:
    fixed, moving, counter = p.storage(), p.storage(), p.counter()
    invariant = p.put(fixed)
    loop = p.end([invariant, p.put(moving, counter)], counter)
    inside, outside = p.after(fixed, invariant), p.after(moving, loop)
    p.op("add", p.element(inside), p.element(outside))
