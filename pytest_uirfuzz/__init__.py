"""The pytest plugin's entry point. docs/reports.md describes its use.

Every pytest beside uirfuzz loads this module, so it only declares options. It is a package of its own
because importing `fuzz` would hide a project's own module of that name.
"""

import pytest

_VALUES = {
    "compiler": ("CMD", "Run findings and .uir files on this compiler. Without it, none is collected."),
    "build": ("CMD", "Run this first, to build the compiler."),
    "dialect": ("NAME", "classic or bracket. Default: detected."),
    "week": ("N", "The week to demand. Default: all that fits."),
    "only": ("run,render,simplify", "Test only these commands."),
    "cc": ("CMD", "The C compiler. Default: clang, else gcc."),
    "wrap": ("CMD", "Run the compiler and its kernels inside this command."),
    "judge": ("CMD", "A compiler that gives the right verdicts, in place of ours."),
    "reference": ("CMD", "A second compiler to confirm each failing .uir file against."),
}


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("uirfuzz", "testing a .uir compiler, as in: pytest --uir-compiler=./mlc findings")
    for name, (metavar, description) in _VALUES.items():
        group.addoption(f"--uir-{name}", metavar=metavar, help=description)
    group.addoption(
        "--uir-disputed",
        action="store_true",
        help="Also run programs on which the course's text and its reference differ.",
    )
    group.addoption(
        "--uir-budgets", action="store_true", help="Demand bracket week 1's budgets and bans regardless."
    )
    group.addoption("--uir-confine", action="store_true", help="Keep the compiler to this folder, offline.")
    group.addoption("--uir-allow", action="append", metavar="DIR", help="Let it read this folder too.")
    group.addoption("--uir-env", action="append", metavar="NAME[=VALUE]", help="Give it this variable.")


def pytest_configure(config: pytest.Config) -> None:
    if config.getoption("uir_compiler") is not None:
        from pytest_uirfuzz.plugin import Plugin

        config.pluginmanager.register(Plugin(config), "uirfuzz-active")
