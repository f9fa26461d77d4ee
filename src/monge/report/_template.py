"""Fill a template, with the scripts that make the page self-contained."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache
from importlib.resources import files
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup
from plotly.offline import get_plotlyjs

_COMMON = ("common.js", "saving.js")


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("monge.report"),
        autoescape=True,
        undefined=StrictUndefined,
        optimized=False,  # a template is filled once, so that would cost more than it saves
    )
    environment.policies["json.dumps_kwargs"] = {
        "default": lambda array: array.tolist(),
        "allow_nan": False,
        "separators": (",", ":"),
    }
    return environment


def render(template: str, scripts: Sequence[str], **context: Any) -> str:
    assets = files("monge.report") / "templates"
    script = "\n".join((assets / name).read_text("utf-8") for name in (*_COMMON, *scripts))
    page = _environment().get_template(template)
    return page.render(plotly=Markup(get_plotlyjs()), script=Markup(script), **context)
