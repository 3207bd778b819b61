import pytest

from oracle.dialects import get_dialect
from shrinker import triggers

BUFFER = "%b = buffer 2 dtype=i32 slot=0; %v = shrink %b 0 shape=[]; %x = load %v;"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("%s = store %v %x; %n = after %b %s; %l = load %n; %k = stack 0 0; %t = assert %l %k", set()),
        ("%y = div %x 2", {"div_trunc"}),
        ("%y = relu 1.0", {"relu", "max_f32"}),
        ("%w = shrink %b 0 shape=[2]; %u = shrink %w 1 shape=[]", {"nested-view"}),
        (
            "%r = range 2; %y = add %x %r; %s = store %v %y; %e = end %s %r; %n = after %b %e",
            {"range", "sunk-load"},
        ),
        (
            "%s = store %v 1; %n = after %b %s; %w = shrink %n 0 shape=[]; %y = load %w; %z = stack %x %y",
            {"load-used-after-overwrite"},
        ),
        ("%s = store %v 1; %n = after %b %s; %t = assert %x 0", {"load-used-after-overwrite"}),
        ("%y = shl %x true; %z = mul %y %y", {"shl"}),
        ("not a statement", set()),
    ],
)
def test_plumbing_has_no_triggers_and_the_rest_does(text, expected):
    assert triggers((BUFFER + text).replace(";", "\n").encode(), get_dialect("classic")) == expected
