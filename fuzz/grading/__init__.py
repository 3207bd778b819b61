"""`fuzz grade`: a class of submissions on one frozen suite. Start with classroom.py."""
