"""What can go wrong with a corpus, or with any other file that we store."""


class CorpusError(Exception):
    """What was asked cannot be done. The message is one line for the user."""


class DamageError(CorpusError):
    """One entry or file cannot be read. The others are unaffected."""


class UnknownFinding(CorpusError):
    """The corpus has no entry of that id."""


class NewerFormatError(CorpusError):
    """A later release wrote the file. It is left as it is."""
