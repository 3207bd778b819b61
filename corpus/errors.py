"""What can go wrong with a corpus."""


class CorpusError(Exception):
    """The corpus cannot do what was asked. The message is one line for the user."""


class DamageError(CorpusError):
    """One entry cannot be read. The others are unaffected."""
