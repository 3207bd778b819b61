from fuzz.text import printable


def test_plain_text_is_kept():
    assert printable("é\tb\r\nc\n".encode(), 100) == "é\tb\nc\n"


def test_escapes_and_bad_utf8_are_spelled_out():
    assert printable(b"\x1b[2J\xff\r\xc2\x9b\xe2\x80\xae", 100) == r"\x1b[2J\xff\r\x9b\u202e"


def test_long_text_is_cut_and_says_so():
    assert printable(b"x" * 5000, 3) == "xxx... (5,000 bytes in all)"
