"""Plain `nox` runs the linters, the type checker and the tests."""

import nox

nox.options.sessions = ["check"]
nox.options.reuse_existing_virtualenvs = True


@nox.session
def check(session: nox.Session) -> None:
    """Everything that has to pass before a change lands. Arguments after `--` go to pytest."""
    session.install("--editable", ".[dev]")
    session.run("ruff", "check", ".")
    session.run("ruff", "format", "--check", ".")
    session.run("mypy")
    session.run("lint-imports")
    session.run("pytest", "--numprocesses", "auto", *session.posargs)
