"""The ways in which a program is refused."""


class Invalid(Exception):
    """The program breaks a rule of the language."""


class OverBudget(Exception):
    """The program exceeds a week 1 limit."""


def require(condition, message):
    if not condition:
        raise Invalid(message)
