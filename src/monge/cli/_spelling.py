"""Messages name settings as Python's keywords, in backticks. Here they become flags."""

from __future__ import annotations

import re
from functools import cache

import typer

_KEYWORD = re.compile(r"`([a-z_]+)(?:='?([\w.]+)'?)?`")


def as_flags(message: str) -> str:
    """So `skip_bad=True` is --skip-bad, `align=False` --no-align and `p=2` --p 2."""
    return _KEYWORD.sub(_flag, message)


def _flag(found: re.Match[str]) -> str:
    flag, value = "--" + found[1].replace("_", "-"), found[2]
    if flag not in _known_flags():
        return found[0]
    if value == "False":
        return "--no-" + flag.removeprefix("--")
    return flag if value in (None, "True") else f"{flag} {value}"


@cache
def _known_flags() -> set[str]:
    from monge.cli._app import app  # which imports this module

    commands = typer.main.get_command(app).commands.values()  # type: ignore[attr-defined]
    return {flag for command in commands for one in command.params for flag in one.opts}
