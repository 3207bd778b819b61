"""The disputed rows of each dialect. docs/disputed.md has an example of each."""

from oracle.disputes import (
    bounds,
    faults,
    gradients,
    loops,
    parallel,
    sinking,
    spelling,
    verdict_files,
    versions,
)
from oracle.disputes.case import Excuse, Row, refuses

_PROOFS = (*bounds.SHRINKS, "index-unproven", "argument-outside-limits")

_IN_LOOP_AFTER = Row(
    "classic-12",
    "after-inside-loop",
    "the text both allows and forbids a store that only an after inside its loop names",
    versions.loop_is_never_sequenced,
    "range",
)

# These hold in both dialects, whatever their ids say.
_SHARED = (
    Row(
        "classic-2",
        "loop-order",
        "the text does not say that a loop is ordered as a whole, which is all that makes this a cycle",
        excuse=Excuse(("ordering-cycle",), loops.with_nodes_ordered_singly),
    ),
    Row(
        "classic-9",
        "duplicate-effect",
        "a repeated store, end or after is one node to the reference, and may be two to the text",
        refuses(versions.has_merged_effects),
        "after",
    ),
    Row(
        "classic-10",
        "vector-in-loop",
        "the text lets no vector depend on a loop counter, and the reference allows some",
        refuses(loops.has_vector_in_loop),
        "range",
    ),
    Row(
        "classic-15",
        "after-on-other-buffer",
        "the text wants an after on each store's own version, and the reference takes one on any storage",
        refuses(versions.store_lacks_own_after),
        "end",
    ),
    Row(
        "classic-16",
        "inner-after-only",
        "a store named only by an after inside its loop changes no buffer in the text, and here it does",
        versions.store_runs_off_the_chain,
        "end",
    ),
    Row(
        "classic-17",
        "forked-versions",
        "the text's versions form one chain, and the reference lets them fork",
        versions.has_fork,
        "after",
    ),
    Row(
        "classic-18",
        "load-in-inner-loop",
        "the text moves a load to its uses only if the innermost loop around them overwrites it",
        sinking.sinks_past_the_store,
        "end",
    ),
    Row(
        "classic-19",
        "idle-use",
        "where a load runs depends on counting a use that never runs, or on replacing calls first",
        sinking.depends_on_which_uses_count,
        "load",
    ),
    Row(
        "classic-21",
        "gradient-obstacle",
        "the text refuses an op with no derivative between x and y, even if no gradient flows through it",
        refuses(gradients.obstacle_is_off_the_gradient),
        "gradient",
    ),
    Row(
        "classic-22",
        "gradient-index",
        "the text asks only that a differentiated index be literal, and the reference that it be in range",
        excuse=Excuse(("not-differentiable",), gradients.with_literal_indices_in_range),
    ),
    Row(
        "classic-24",
        "dotted-path",
        "the text bars only .. in a data file's path, and the reference any part that starts with a dot",
        excuse=Excuse(("bad-data-file",), spelling.with_dotted_paths),
    ),
    Row(
        "unsettled-bound",
        "loaded-bound",
        "nothing says where a load runs if it is a loop's bound and a loop overwrites it",
        sinking.bound_may_sink,
        "end",
    ),
    Row(
        "unsettled-empty-loop",
        "result-in-loop",
        "nothing says what an assert or a final version means inside a loop, which may never run",
        loops.result_is_inside_loop,
        "end",
    ),
)

_CLASSIC = (
    Row(
        "classic-3",
        "looser-intervals",
        "the reference proves this offset with interval rules that the text does not give",
        refuses(bounds.lessons_cannot_prove),
        "shrink",
    ),
    Row(
        "classic-4",
        "tighter-intervals",
        "the reference cannot prove this offset, and a tighter analysis, which the text allows, might",
        excuse=Excuse(bounds.SHRINKS, bounds.with_only_plain_shrink_proofs, bounds.some_shrink_is_unsafe),
    ),
    Row(
        "classic-6",
        "absorbed-fault",
        "the text lets a compiler fold away a fault under an absorbing op",
        faults.is_absorbed,
    ),
    Row(
        "classic-7",
        "unused-fault",
        "the text is silent on a fault in a discarded element or arm",
        faults.is_discarded,
    ),
    Row(
        "classic-8",
        "spare-argument",
        "the text evaluates spare arguments, and the reference drops them where memory is involved",
        faults.ignored_argument_may_fault,
        "call",
    ),
    _IN_LOOP_AFTER,
    Row(
        "classic-14",
        "effect-runs-once",
        "the text repeats every effect of an end, and the reference hoists one that ignores the range",
        loops.stray_effect_matters,
        "end",
    ),
    Row(
        "classic-20",
        "empty-loop-fault",
        "the text is silent on a fault hoisted out of a loop that never runs",
        faults.is_hoisted,
        "end",
    ),
    Row(
        "classic-23",
        "odd-spelling",
        "the text has plain UTF-8, spaced tokens and bracketed data, and the reference takes more",
        refuses(spelling.is_oddly_spelled),
    ),
    Row(
        "classic-25",
        "early-feature",
        "each week's text forbids what later weeks add, and the reference has no week gate",
    ),
)

_BRACKET = (
    Row(
        "bracket-1",
        "week-1-vectors",
        "week 1 has only scalar arithmetic in the text, and the reference takes vectors",
        verdict_files.has_vector_arithmetic_in_week_1,
    ),
    Row(
        "bracket-2",
        "early-op",
        "each week's text adds its own ops, and the reference takes them all from week 2",
    ),
    Row(
        "bracket-3",
        "alias-after-assert",
        "the text wants the assert last, and the reference lets an alias follow it",
        refuses(verdict_files.alias_follows_assert),
        "assert",
    ),
    Row(
        "bracket-4",
        "reached-through-sugar",
        "a binding that feeds the assert only once sugar is expanded is unreachable to the reference",
        excuse=Excuse(("unreachable-binding",), verdict_files.with_reachability_after_expansion),
    ),
    Row(
        "bracket-5",
        "erased-param",
        "the text refuses a param outside a call, and the reference does not if a gradient erases it",
        refuses(gradients.param_is_erased),
        "gradient",
    ),
    Row(
        "bracket-6",
        "gradient-as-literal",
        "the text does not say that a gradient which expands to a literal counts as one",
        refuses(gradients.gradient_stands_for_literal),
        "gradient",
    ),
    Row(
        "bracket-7",
        "later-op-intervals",
        "the text gives no intervals for the ops of weeks 4-6, and tighter ones would prove this",
        excuse=Excuse(_PROOFS, bounds.with_intervals_through_later_ops),
    ),
    Row(
        "bracket-8",
        "run-time-index",
        "the week 5 text checks an index at run time, and the reference wants a proof",
        excuse=Excuse(("index-unproven",), bounds.without_index_proofs, faults.an_index_really_faults),
    ),
    Row(
        "bracket-9",
        "slice-in-loop",
        "the text takes any provable offset in a value shrink, and the reference none with a loop counter",
        excuse=Excuse(("open-range",), bounds.with_counters_in_slices),
    ),
    Row(
        "bracket-10",
        "effect-repeats",
        "the text puts an effect that ignores its loop's range both inside and outside that loop",
        loops.stray_effect_matters,
        "end",
        Excuse(("loops-not-nested", "ordering-cycle"), loops.with_effects_hoisted),
    ),
    Row(
        "bracket-11",
        "byte-order-mark",
        "the text is silent on byte-order marks and UTF-16",
        spelling.has_byte_order_mark,
        excuse=Excuse(("bad-encoding",), spelling.as_plain_utf8),
    ),
    Row("bracket-12", "no-files", "the text allows a call with no files, and the reference prints its usage"),
    Row(
        "official-7",
        "unspaced-name",
        "no text says whether a name may follow a word with no blank between, and the reference allows it",
        spelling.has_name_against_word,
        is_about_text=True,
        is_still_run=True,
    ),
    Row(
        "official-8",
        "bytes-in-comment",
        "no text says whether a comment may hold bytes that are not UTF-8, and the reference refuses them",
        excuse=Excuse(("bad-encoding",), spelling.with_any_bytes_in_comments),
        is_still_run=True,
    ),
    # This dialect's course tests also render a loop that no after names.
    _IN_LOOP_AFTER._replace(test=versions.store_is_in_no_finished_loop),
)

_PARALLEL = (
    Row(
        "parallel-1",
        "idle-digit",
        "the text makes no exception for a digit that is always 0, and the reference drops it",
        parallel.needs_idle_digit_dropped,
        "range",
    ),
    Row(
        "parallel-2",
        "div-by-one",
        "the text lets a div pin an index only together with its mod, and the reference takes div 1 alone",
        parallel.is_pinned_by_div_alone,
        "div",
    ),
    Row(
        "parallel-3",
        "falling-digit",
        "the text counts an inner range with a coefficient below 1 by its span, and the reference refuses",
        excuse=Excuse(("digit-coefficient",), parallel.with_falling_inner_terms),
    ),
    Row(
        "parallel-4",
        "kernel-in-thread",
        "the text is silent on a kernel inside a thread loop, and the reference refuses it",
        excuse=Excuse(("nested-parallel-loops",), parallel.with_kernels_in_threads),
    ),
    Row(
        "parallel-5",
        "dead-access",
        "the text is silent on a parallel access that is not live, and the reference holds it to no rule",
        parallel.has_dead_parallel_access,
        "range",
    ),
    Row(
        "parallel-6",
        "private-by-cone",
        "an alloc that is touched outside its loop is not private in the text, and here it is zeroed",
        parallel.privacy_depends_on_the_cone,
        "alloc",
    ),
    Row(
        "parallel-7",
        "assert-of-i8",
        "the text lets assert take i8, and the reference wants a literal, which i8 does not have",
        excuse=Excuse(("assert-not-literal",), parallel.with_i8_asserts),
    ),
    Row(
        "parallel-8",
        "i8-intervals",
        "the text gives no intervals for i8, and this proof needs the reference's",
        parallel.needs_i8_intervals,
        "cast",
    ),
    # These three are about what `render-cuda` takes, and `oracle.kernel_form` names them.
    Row(
        "parallel-9",
        "computed-literal",
        "the text lets a kernel use literals, and the reference refuses what is computed from literals alone",
    ),
    Row(
        "parallel-10",
        "kernel-surroundings",
        "the text bars an upcast loop around a kernel and every thread loop, and the reference does not",
    ),
    Row(
        "parallel-11",
        "vector-in-kernel",
        "the reference breaks vectors into elements before it tests for kernel form, and the text does not",
    ),
)

# Where two rows can excuse one refusal, the earlier is tried first.
TABLES: dict[str, tuple[Row, ...]] = {
    "classic": (*_CLASSIC, *_SHARED),
    "bracket": (*_BRACKET, *_SHARED, *_PARALLEL),
}
ROWS: dict[str, Row] = {row.id: row for row in (*_CLASSIC, *_BRACKET, *_SHARED, *_PARALLEL)}
