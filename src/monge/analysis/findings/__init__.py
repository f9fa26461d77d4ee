"""What the vectors show beside the score: maps, clusters, shapes, and reasons for doubt."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from monge.analysis._evidence import Evidence
from monge.analysis.findings._populations.results import find_populations
from monge.analysis.findings._warp import find_in_warps

# A view's own findings, made whenever the study has that view. They are data, and may warn.
FINDERS: dict[str, Callable[[Evidence], Any]] = {
    "populations": find_populations,
    "warp": find_in_warps,
}
