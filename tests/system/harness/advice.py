"""Runs the commands that `ampgw` advises."""

import shlex

from .ampgw import Ampgw


def commands_in(text: str) -> list[str]:
    return [line.strip() for line in text.splitlines() if line.startswith("  ampgw ")]


def follow(ampgw: Ampgw, text: str) -> None:
    """Runs each printed command, as a shell would split it."""
    assert commands_in(text), text
    for command in commands_in(text):
        ampgw.run("", *shlex.split(command)[1:])
