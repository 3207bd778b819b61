"""The two ways in which a program is refused."""


class Invalid(Exception):
    """The program breaks a static rule."""


class Fault(Exception):
    """Evaluation met an operation with no result."""


def require(condition, message):
    if not condition:
        raise Invalid(message)
