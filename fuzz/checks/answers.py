"""The verdict of a file, and the refusal of an invalid one by `render` and `simplify`."""

import re
from dataclasses import replace

from fuzz.checks.case import Case
from fuzz.checks.failure import Failure, abnormal_end, shown_stderr
from fuzz.compilers.replies import SLIPS, Reply, read_exit
from fuzz.process import Finished
from fuzz.surface.asking import ACCEPTED
from fuzz.text import printable
from oracle.diagnostics import Diagnostic
from oracle.ops import ELEMENTWISE, OPS
from oracle.rules import RULES
from oracle.verdict import Judgement

_REFUSAL = "exit 2 (invalid)"


def spoken(case: Case, verdict: str, failed: str | None) -> str:
    """A verdict in the words of the dialect's contract."""
    word = case.dialect.contract.words[verdict]
    return f"{word} at %{failed}" if failed and not case.dialect.contract.prints_verdicts else word


def _slip(check: str, reply: Reply, expected: str) -> Failure:
    assert reply.slip is not None
    summary, rule = SLIPS[reply.slip]
    stdout = printable(reply.finished.stdout, 200).strip()
    notes = (f"its stdout: {stdout}",) if stdout and check == "run" else ()
    return Failure(
        check,
        "broken-contract",
        reply.slip,
        summary,
        expected=expected,
        rule=rule,
        cause=reply.slip,
        notes=notes,
        stderr=shown_stderr(reply.finished),
    )


def _wrong(check: str, case: Case, judgement: Judgement, reply: Reply, expected: str, actual: str) -> Failure:
    is_refusal = reply.verdict == "invalid"
    failure = Failure(
        check,
        "wrong-verdict",
        f"{judgement.verdict if check == 'run' else 'valid'}->{reply.verdict}",
        f"expected {expected}, the compiler gave {actual}",
        expected=expected,
        actual=actual,
        stderr=shown_stderr(reply.finished),
        wrongly="refused" if is_refusal else None,
    )
    diagnostic = judgement.diagnostic
    if case.has_verdict_only:
        # Where only one side accepts the file, what its assert does there is beside the point.
        sides = [each in ACCEPTED for each in (judgement.verdict, reply.verdict)]
        if sides == [False, True]:
            return replace(failure, detail=f"{judgement.verdict}->accepted", wrongly="accepted")
        return replace(failure, detail=f"valid->{reply.verdict}") if sides == [True, False] else failure
    if diagnostic is None or (check != "run" and judgement.well_formed):
        return replace(failure, rule="this program is valid") if is_refusal else failure
    # A fault that was met as a failing assert may be any wrong value on the way to it.
    is_telling = RULES[diagnostic.rule].stage != "run" or reply.verdict == "pass"
    return replace(
        failure,
        detail=f"{diagnostic.rule}->{'invalid' if is_refusal else 'accepted'}",
        rule=diagnostic.sentence,
        cause=broken_at(case, diagnostic) if is_telling else "",
        notes=(f"why: {diagnostic}",),
        wrongly="refused" if is_refusal else "accepted",
    )


def broken_at(case: Case, diagnostic: Diagnostic) -> str:
    """The rule, and the op if there are several that can break it, since each is checked in its own place."""
    line = b"".join(case.source.data.split(b"\n")[diagnostic.line - 1 : diagnostic.line])
    found = re.search(rb"=\s*(\w+|\[)", line) if RULES[diagnostic.rule].stage == "types" else None
    op = found[1].decode().replace("[", "stack") if found else ""
    return f"{diagnostic.rule} at {kin_of(op)}" if op in OPS else diagnostic.rule


def kin_of(op: str) -> str:
    """The binary arithmetic ops go by one name, as compilers check them in one place."""
    return "arithmetic" if op in ELEMENTWISE and OPS[op].fewest == 2 else op


def _with_budgets(failure: Failure, case: Case) -> Failure:
    """A test that is wrongly called over budget is about a count, and its ops may be mere ballast."""
    spending = case.dialect.spending(case.source.data, case.graph)
    if not spending:
        return replace(failure, rule="only week 1 has budgets", cause="budgets after week 1")
    if any(spent.amount > spent.most for spent in spending):
        # It is over budget, but breaks a rule that is checked first.
        return failure
    counts = ", ".join(f"{spent.unit} {spent.amount:,} of {spent.most:,}" for spent in spending)
    failure = replace(failure, notes=(f"our counts, of the most allowed: {counts}", *failure.notes))
    full = next((spent for spent in spending if spent.amount == spent.most), None)
    if full is None:
        rule = "a test is over budget only if a count is above the most allowed"
        return replace(failure, rule=rule, cause="")
    return replace(failure, rule=RULES[full.rule].sentence, cause=full.rule)


def verdict_failure(case: Case, reply: Reply) -> Failure | None:
    judgement = case.judgement
    expected = spoken(case, judgement.verdict, judgement.failed)
    if reply.verdict is None:
        return abnormal_end("run", reply.finished, expected)
    if reply.verdict != judgement.verdict or reply.failed not in (None, judgement.failed):
        if reply.slip == "no-failed-line":
            # Exit 1 with no such line is how many runtimes die.
            return abnormal_end("run", reply.finished, expected)
        failure = _wrong("run", case, judgement, reply, expected, spoken(case, reply.verdict, reply.failed))
        return (
            _with_budgets(failure, case)
            if reply.verdict == "overbudget" and not case.has_verdict_only
            else failure
        )
    return None if reply.slip is None else _slip("run", reply, expected)


def acceptance_failure(
    check: str, case: Case, finished: Finished, breach: Diagnostic | None = None
) -> Failure | None:
    """Whether a command exits 0 on a well-formed program, and refuses any other.

    `breach` is why this command has to refuse the program although it is well formed.
    """
    judgement = Judgement("invalid", None, breach, None) if breach else case.judgement
    reply, is_valid = read_exit(finished), judgement.well_formed
    expected = "exit 0" if is_valid else _REFUSAL
    if reply.verdict not in ("pass", "invalid"):
        failure = abnormal_end(check, finished, expected)
    elif (reply.verdict == "pass") != is_valid:
        failure = _wrong(
            check, case, judgement, reply, f"{expected} from {check}", _REFUSAL if is_valid else "exit 0"
        )
    elif reply.slip is not None:
        failure = _slip(check, reply, expected)
    else:
        return None
    # Only the grader that goes by file names puts an invalid program to a second command: `render`.
    is_graded = case.judgement.well_formed or (check == "render" and case.dialect.has_test_files)
    return replace(failure, is_hidden=not is_graded)
