"""Another compiler as the judge: `--judge`."""

from collections.abc import Callable, Sequence

from fuzz.checks.case import Case, Expected, Judge, NoAnswer
from fuzz.checks.failure import abnormal_end, shown_stderr
from fuzz.checks.outcome import NotJudged
from fuzz.compilers.replies import Reply
from oracle.commands import Command
from oracle.verdict import Judgement

# Puts files to the judge in one call, warm if that is allowed.
Call = Callable[[Sequence[Case], bool], list[Reply]]
_MOST_FILES = 400
# A judge that hangs costs a time limit each time, so after this many the rest of its batch is given up.
_MOST_HANGS = 2


class CommandJudge(Judge):
    """It knows verdicts and nothing else. Each text is asked once, and many in a call where it takes them."""

    def __init__(self, call: Call, takes_many_files: bool) -> None:
        self.faults: dict[bytes, NotJudged] = {}  # The texts that it has crashed, hung or wavered on.
        self.asked = 0
        self._call, self._most_files = call, _MOST_FILES if takes_many_files else 1
        self._replies: dict[bytes, Reply] = {}

    @property
    def is_outside(self) -> bool:
        return True

    def prepare(self, cases: Sequence[Case]) -> None:
        by_text = {case.source.data: case for case in cases}
        waiting = [
            case for text, case in by_text.items() if text not in self._replies and text not in self.faults
        ]
        hangs, length = 0, self._most_files
        while waiting and hangs < _MOST_HANGS:
            batch = waiting[:length]
            replies = self._call(batch, True)
            answered = next((at for at, reply in enumerate(replies) if reply.verdict is None), len(batch))
            self._replies |= {
                case.source.data: reply for case, reply in zip(batch[:answered], replies, strict=False)
            }
            self.asked += answered
            if answered == 0 and len(batch) == 1:
                hangs += replies[0].finished.exceeded is not None
                self._note_fault(batch[0], replies[0])
                answered, length = 1, self._most_files
            elif answered < len(batch):
                # A judge that dies loses its buffered lines, so the first file without one may be innocent.
                length = 1 if answered else len(batch) // 2
            elif length == 1:
                length = min(self._most_files, 16)
            del waiting[:answered]

    def _note_fault(self, case: Case, reply: Reply) -> None:
        failure = abnormal_end("run", reply.finished, "")
        said = failure.stderr.rpartition("\n")[2]
        reason = "judge_hung" if reply.finished.exceeded else "judge_crashed"
        self.faults[case.source.data] = NotJudged(
            reason, f"the judge {failure.actual}{f': {said}' * bool(said)}"
        )

    def verdicts(self, cases: Sequence[Case]) -> list[str | None]:
        self.prepare(cases)
        replies = (self._replies.get(case.source.data) for case in cases)
        return [reply and reply.verdict for reply in replies]

    def insist(self, case: Case) -> str:
        """Asks again, alone and cold, and gives the judge's reason. Raises NoAnswer if it does not agree."""
        words, before = case.dialect.contract.words, self.judgement(case).verdict
        (reply,) = self._call([case], False)
        if reply.verdict is None:
            self._note_fault(case, reply)
        elif reply.verdict != before:
            detail = f"the judge gave {words[before]}, and {words[reply.verdict]} when it was asked again"
            self.faults[case.source.data] = NotJudged("judge_wavered", detail)
        self.judgement(case)
        return shown_stderr(reply.finished)

    def judgement(self, case: Case) -> Judgement:
        if case.source.data not in self._replies:
            self.prepare([case])
        if fault := self.faults.get(case.source.data):
            raise NoAnswer(fault.reason, fault.detail)
        reply = self._replies[case.source.data]
        return Judgement(reply.verdict, reply.failed, None, None)  # type: ignore[arg-type]

    def expected(self, case: Case) -> Expected | None:
        return None

    def disputed_rows(self, case: Case, answer: Command) -> tuple[str, ...]:
        self.judgement(case)
        return ()
