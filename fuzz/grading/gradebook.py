"""Writes the results of a class: of those who are being graded, and of those who were graded before."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from importlib import metadata
from pathlib import Path

from corpus import Corpus
from fuzz.grading import journal, marks
from fuzz.grading.bugs import save_findings
from fuzz.grading.files import replace_file
from fuzz.grading.hand_ins import HandIn
from fuzz.grading.results import Results, Student, save_results
from fuzz.grading.scoring import Scheme
from fuzz.grading.student import StudentState
from fuzz.grading.submissions import Submission
from fuzz.grading.suite import Suite


@dataclass(frozen=True)
class Gradebook:
    """A class that is ready to be graded. `earlier` are the results that its folder already holds."""

    out: Path
    suite: Suite
    hand_ins: Sequence[HandIn]
    scheme: Scheme
    states: Sequence[StudentState]
    earlier: Results | None

    @cached_property
    def _absent(self) -> list[tuple[Student, StudentState]]:
        """Those whom this run does not name. Nothing of theirs is run: only new weights move their marks."""
        model, named, absent = self.states[0], {state.context.submission.name for state in self.states}, []
        for student in self.earlier.students if self.earlier else ():
            if student.name not in named:
                submission = Submission(student.name, self.out)
                own = journal.Journal(self.out / journal.FOLDER / f"{submission.slug}.jsonl")
                own.load()
                context = replace(
                    model.context, submission=submission, terms=own.terms or model.context.terms
                )
                # They are not unfinished for a test that has been handed in since.
                faced = [[each for each in some if each.key in own.grades] for some in model.sections[1:]]
                absent.append((student, StudentState(context, own, [model.sections[0], *faced])))
        return absent

    def _student(self, state: StudentState) -> Student:
        groups, admission = state.grouping().groups, state.journal.admission
        student = marks.with_mark(
            marks.mark_student(state, groups, self.hand_ins), state, groups, self.scheme
        )
        save_findings(Corpus(self.out / student.findings), groups, state.context.target, self.suite.plan.seed)
        if student.build_log and admission and admission.build_log is not None:
            replace_file(self.out / student.build_log, admission.build_log.encode())
        return student

    def write(self, errors: Sequence[str]) -> Results:
        plan, context, students = self.suite.plan, self.states[0].context, [*map(self._student, self.states)]
        for student, state in self._absent:
            has_journal = state.journal.admission is not None
            students.append(
                marks.with_mark(student, state, state.grouping().groups, self.scheme)
                if has_journal
                else student
            )
        everyone = sorted(
            [*self.states, *(state for _, state in self._absent)],
            key=lambda each: each.context.submission.name,
        )
        classmates, toolchain = marks.sound_grades(everyone), context.shared.toolchain
        is_complete = all(student.status != "unfinished" for student in students)
        handed_in = tuple(marks.mark_hand_in(hand_in, classmates) for hand_in in self.hand_ins)
        results = Results(
            dialect=plan.dialect,
            week=plan.week,
            seed=plan.seed,
            strict=context.terms.strict,
            complete=is_complete,
            shrunk=is_complete and not any(state.has_more_to_shrink for state in everyone),
            students=tuple(sorted(students, key=lambda student: student.name)),
            tests=tuple(marks.mark_test(self.suite, each, classmates) for each in self.suite.questions),
            handed_in=handed_in or (self.earlier.handed_in if self.earlier and self._absent else ()),
            outcomes=marks.class_outcomes(students, self.suite),
            errors=tuple(sorted(errors)),
            version=metadata.version("uirfuzz"),
            c_compiler=str(toolchain) if toolchain else None,
            weights=self.scheme.weights,
        )
        save_results(self.out, results)
        return results
