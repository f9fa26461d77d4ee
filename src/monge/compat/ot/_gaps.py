"""Say plainly what POT has and the stand-in lacks."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NoReturn


class MissingName(AttributeError, NotImplementedError):
    """`hasattr` still works, and so does catching what is not implemented."""


class MissingOption(NotImplementedError, ValueError):
    """POT raises the one for some unknown options, and the other for the rest."""


def missing_names(owner: str) -> Callable[[str], NoReturn]:
    def refuse(name: str) -> NoReturn:
        raise MissingName(f"{owner} does not provide {name!r}; if POT has it, use POT for that")

    return refuse


def choice(value: Any, name: str, *offered: Any) -> Any:
    """The value, in lower case if it is text."""
    plain = value.lower() if isinstance(value, str) else value
    if not any(plain is one or (isinstance(plain, str) and plain == one) for one in offered):
        given = repr(value) if isinstance(value, str | bool | None) else type(value).__name__
        raise MissingOption(
            f"monge.compat.ot does not provide {name}={given}; "
            f"it has only {', '.join(map(repr, offered))}"
        )
    return plain


def only_tuning(options: dict[str, Any], *harmless: str) -> None:
    """Refuse extra keywords, except those that tune POT's algorithm and not its problem."""
    unknown = options.keys() - set(harmless)
    if unknown:
        raise MissingOption(f"monge.compat.ot does not provide the option {min(unknown)!r}")
