#!/bin/sh
# A week 1 bracket compiler that dies on the largest i32. It seldom starts Python, so it is cheap to shrink.
crash_on() {
    if grep -qs 2147483647 "$1"; then
        echo "panic: overflow" >&2
        exit 101
    fi
}

# Where there is a file `stall`, real work hangs.
if [ -e stall ] && [ $# -gt 1 ]; then
    echo $$ > stalled
    exec sleep 60
fi
[ $# -gt 1 ] || crash_on "$1"
"$TEST_PYTHON" -m fuzz oracle --dialect=bracket --week=1 "$@" | while read -r verdict file; do
    [ "$verdict" != MATCH ] || crash_on "$file"
    echo "$verdict $file"
done
