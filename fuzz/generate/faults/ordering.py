"""Faults in slots, versions and stores, and cycles."""

from fuzz.generate.faults import closing, parts
from fuzz.generate.faults.patch import Patch, Term
from fuzz.generate.faults.table import rows
from oracle.dialect import Dialect
from oracle.graph import slot_of

MEMORY = "buffer shrink load store after"
LOOPS = f"{MEMORY} range end"


def some_version(p: Patch) -> Term:
    """Four i32 elements that no store targets yet."""
    return parts.overwritten(p, parts.storage(p), p.choices.pick([0, 0, 1, 2]))


def slot_taken(p: Patch) -> None:
    if p.graph.buffers and p.choices.chance(0.7):
        other = p.choices.pick(p.graph.buffers)
        slot, dtype, size = slot_of(other), other.dtype, other.size
    else:
        slot, dtype, size = p.fresh_slot(), parts.some_dtype(p), 2
        parts.buffer(p, dtype, size, slot=slot)
    if p.choices.chance(0.5):
        dtype, size = parts.some_dtype(p), p.choices.between(1, 3)
    parts.buffer(p, dtype, size, slot=slot)
    if p.choices.chance(0.2):
        p.lines[-1].set("slot", f"0{slot}")


def _two_stores(p: Patch, version: Term, first_offset: Term | int) -> list[Term]:
    """To the same element or to different ones, with different values so that they do not merge."""
    window = parts.view(p, version, 1, (3,)) if p.choices.chance(0.3) else version
    return [parts.put(p, version, first_offset, 1), parts.put(p, window, p.choices.below(3), 2)]


def version_stored_twice(p: Patch) -> None:
    version = some_version(p)
    for effect in _two_stores(p, version, p.choices.below(4)):
        parts.after(p, version, effect)


def version_in_use_stored_again(p: Patch) -> None:
    targets = {node.version for node in p.graph.nodes if node.op == "store"}
    versions = [term for term, node in p.above if node in targets]
    p.require(versions)
    version = p.choices.pick(versions)
    stored = parts.element(p, parts.buffer(p, version.dtype, 1))
    parts.put(p, version, p.choices.below(version.shape[0]), stored)


def version_stored_twice_in_a_loop(p: Patch) -> None:
    version, counter = some_version(p), parts.counter(p)
    if p.choices.chance(0.3):
        effects = _two_stores(p, version, counter)
    else:
        effects = [parts.put(p, version, counter, 1), parts.put(p, version, p.op("add", counter, 2), 2)]
    parts.after(p, version, parts.end(p, effects, counter))


def version_stored_in_two_loops(p: Patch) -> None:
    version = some_version(p)
    for _ in range(2):
        parts.after(p, version, filling_loop(p, version))


def filling_loop(p: Patch, version: Term) -> Term:
    counter = parts.counter(p, p.choices.between(1, 4))
    return parts.end(p, [parts.put(p, version, counter)], counter)


def after_with_a_store_elsewhere(p: Patch) -> None:
    effect = parts.put(p, some_version(p))
    parts.after(p, some_version(p), effect)
    if p.choices.chance(0.5):
        p.note(effect)


def after_with_a_store_to_another_version(p: Patch) -> None:
    old = some_version(p)
    first = parts.put(p, old)
    new = parts.after(p, old, first)
    if p.choices.chance(0.6):
        parts.after(p, parts.overwritten(p, new, p.choices.below(2)), first)
    else:
        parts.after(p, old, parts.put(p, new, 1))


def store_without_after(p: Patch) -> None:
    version = some_version(p)
    p.abandon(parts.store(p, version) if p.choices.chance(0.3) else parts.put(p, version, 1))
    p.note(version)


def loop_without_after(p: Patch) -> None:
    p.abandon(filling_loop(p, some_version(p)))


def _offset_from(p: Patch, version: Term) -> Term:
    """In 0..3, and not to be had before `version` is."""
    if p.choices.chance(0.3):
        version = parts.overwritten(p, version)
    loaded = parts.element(p, version, p.choices.below(4))
    if p.choices.chance(0.3):
        relay = parts.storage(p)
        loaded = parts.element(p, parts.after(p, relay, parts.put(p, relay, 0, loaded)))
    form = p.choices.below(5)
    if form == 0:
        return p.op("mul", loaded, 0)
    if form == 1:
        return p.op("cast", p.op("cmplt", loaded, 2), dtype="i32")
    if form == 2:
        return p.op("where", p.op("cmplt", 1, loaded), 3, 0)
    if form == 3 and not loaded.open:
        loaded = p.emit("call", [parts.param_on(p, 0, "i32"), loaded], loaded.type)
    return p.op("mod", p.op("max", loaded, 0), 4)


def old_load_needs_a_later_version(p: Patch) -> None:
    """A ring of storages. Each is read, in its old version, at an offset from the next one's new version."""
    olds = [some_version(p) for _ in range(p.choices.pick([1, 1, 1, 2, 2, 3]))]
    news = []
    for old in olds:
        by_loop = p.has("range", "end") and p.choices.chance(0.25)
        news.append(parts.after(p, old, filling_loop(p, old) if by_loop else parts.put(p, old, 1)))
    for old, new in zip(olds, [*news[1:], news[0]], strict=True):
        parts.element(p, old, _offset_from(p, new))


def loop_over_an_old_version_needs_a_later_one(p: Patch) -> None:
    old = some_version(p)
    counter = parts.counter(p, _offset_from(p, parts.overwritten(p, old)))
    # Only live nodes are scheduled.
    closing.out_of_loops(p, [parts.element(p, old, counter)])


def loop_reads_an_old_version_and_a_new_one(p: Patch) -> None:
    old = some_version(p)
    new = parts.after(p, old, filling_loop(p, old) if p.choices.chance(0.5) else parts.put(p, old))
    counter = parts.counter(p)
    stale = parts.element(p, old, counter)
    if p.choices.chance(0.5):
        parts.put(p, new, counter, stale)
    else:
        closing.out_of_loops(p, [p.op("add", stale, parts.element(p, new, counter))])


def cycle_inside_a_loop(p: Patch) -> None:
    old, output, counter = some_version(p), parts.storage(p), parts.counter(p)
    effect = parts.put(p, old, counter)
    fresh = parts.element(p, parts.after(p, old, effect), counter)
    stale = parts.element(p, old, p.op("mod", p.op("max", fresh, 0), 4))
    loop = parts.end(p, [effect, parts.put(p, output, counter, stale)], counter)
    parts.after(p, old, loop)
    parts.after(p, output, loop)


def value_from_inside_and_after_a_loop(p: Patch) -> None:
    fixed, moving, counter = parts.storage(p), parts.storage(p), parts.counter(p)
    invariant = parts.put(p, fixed)
    loop = parts.end(p, [invariant, parts.put(p, moving, counter)], counter)
    inside, outside = parts.after(p, fixed, invariant), parts.after(p, moving, loop)
    p.op("add", parts.element(p, inside), parts.element(p, outside))


def _runs_listed_effects_inside(dialect: Dialect) -> bool:
    return "loops-not-nested" in dialect.rules


FAULTS = [
    *rows("duplicate-slot", {slot_taken: 10}, "buffer"),
    *rows("two-stores-one-version", {version_stored_twice: 10, version_in_use_stored_again: 8}, MEMORY),
    *rows(
        "two-stores-one-version", {version_stored_twice_in_a_loop: 6, version_stored_in_two_loops: 3}, LOOPS
    ),
    *rows(
        "after-wrong-store",
        {after_with_a_store_elsewhere: 6, after_with_a_store_to_another_version: 8},
        MEMORY,
    ),
    *rows("store-never-sequenced", {store_without_after: 12}, MEMORY),
    *rows("store-never-sequenced", {loop_without_after: 4}, LOOPS),
    *rows("ordering-cycle", {old_load_needs_a_later_version: 18}, MEMORY),
    *rows(
        "ordering-cycle",
        {
            loop_over_an_old_version_needs_a_later_one: 3,
            loop_reads_an_old_version_and_a_new_one: 3,
            cycle_inside_a_loop: 4,
        },
        LOOPS,
    ),
    *rows("ordering-cycle", {value_from_inside_and_after_a_loop: 2}, LOOPS, when=_runs_listed_effects_inside),
]
