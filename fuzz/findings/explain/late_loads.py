"""Whether a compiler that misses a cycle lacks the very order of which cycles are made.

Every cycle has a load through a view in it, which has to come before the store that overwrites its version.
"""

from fuzz.checks.commands import RUN
from fuzz.findings.explain.lab import Lab
from oracle.dialects import get_dialect

BECAUSE = "in a valid program too, a load through a view runs after the store that overwrites its version"
_PUTTING_BACK = """%a = buffer 1 dtype=i32 slot=0
%first = shrink %a 0 shape=[]
%s = store %first 1
%b = after %a %s
%second = shrink %b 0 shape=[]
{}
%t = store %second %old
%c = after %b %t
%third = shrink %c 0 shape=[]
%new = load %third
%test = assert %new 0
"""
_OVERWRITTEN = "%old = load %first"
_COPIED = "%copy = buffer 1 dtype=i32 slot=1\n%cell = shrink %copy 0 shape=[]\n%old = load %cell"


def reads_late(lab: Lab) -> bool:
    programs = (get_dialect("classic").parse(_PUTTING_BACK.format(each)) for each in (_OVERWRITTEN, _COPIED))
    trial, control = lab.run([*map(lab.text, programs)], RUN)
    return control.passes and trial.failure is not None and trial.failure.detail == "pass->assert_fail"
