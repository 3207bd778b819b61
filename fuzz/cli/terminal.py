"""The one way in which a command prints."""

import click

from fuzz.text import spelled_out


def echo(*lines: str | None, err: bool = False) -> None:
    """Lines that are None are left out. No file's name or text can steer the terminal."""
    if shown := [line for line in lines if line is not None]:
        click.echo(spelled_out("\n".join(shown)), err=err)
