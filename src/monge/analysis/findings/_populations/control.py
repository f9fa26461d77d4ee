"""Which class the effects are measured from."""

from __future__ import annotations

import re
from dataclasses import replace
from typing import Any

import numpy as np

from monge.io._errors import listed
from monge.io._text import folded
from monge.study._design import Design

_SOUNDS_LIKE_CONTROL = re.compile(
    r"(healthy|negative|neg|normal|control|ctrl|ctl|ref|reference|baseline|basal|vehicle|dmso|pbs"
    r"|mock|sham|placebo|naive|rest|resting|wt|wild[ _-]?type|hc|pre|before|none|false"
    r"|un(stim|treat|infect|affect|expos|vaccin)[a-z]*|non[ _-]?[a-z]+)(?![a-z])",
    re.IGNORECASE,
)
# These also name a disease, a gas and a dose, so they count only if no name is clearer.
_MAY_BE_CONTROL = re.compile(r"(hd|no|low)(?![a-z])", re.IGNORECASE)


def control_first(design: Design | None, control: Any) -> Design | None:
    """The design with `control` as its first class; by default, one whose name suggests it."""
    if design is None or design.classes is None:
        if control is not None:
            raise ValueError("`control` names a class, and this study has no classes to compare")
        return design
    classes = design.classes
    if control is None:
        found = [
            code
            for pattern in (_SOUNDS_LIKE_CONTROL, _MAY_BE_CONTROL)
            for code, name in enumerate(classes)
            if pattern.match(name)
        ]
    elif str(control) in classes:
        found = [classes.index(str(control))]
    elif not (
        found := [c for c, name in enumerate(classes) if folded(name) == folded(str(control))]
    ):
        raise ValueError(f"`control` must be one of {listed(classes)}, not {str(control)!r}")
    first = found[0] if found else 0
    order = [first, *(code for code in range(len(classes)) if code != first)]
    return replace(
        design, classes=[classes[code] for code in order], values=np.argsort(order)[design.values]
    )
