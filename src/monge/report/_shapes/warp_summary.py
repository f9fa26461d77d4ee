"""The warp's part of summary.json, and the same in sentences."""

from __future__ import annotations

from typing import Any

import numpy as np

from monge.analysis._run import Results
from monge.analysis.findings._differences import LEVEL
from monge.analysis.findings._warp import WarpFindings


def warp_summary(results: Results) -> dict[str, Any]:
    found: WarpFindings = results.findings["warp"]
    described, names = results.views["warp"], results.study.names
    view, records, tested = described.view, described.records, found.differences
    summary = {
        "points": len(view.template),
        "symmetric": view.warp.symmetric_,
        "posed_by": view.warp._posing.habit or ("shape" if view.warp.align else None),
        "mirrored": np.count_nonzero(np.linalg.det(records["rotations"][:, 0]) < 0),
        "misfit": np.median(records["misfit"]),
        "repeatability": found.repeatability,
        "broken": {names[row]: records["missing"][row].mean() for row in found.broken},
        "mode_shares": found.mode_shares,
        "differences": tested
        and {
            "share": tested.differing_share,
            "p_value": tested.p_values.min(),
            "points": len(tested.p_values),
            "permutations": tested.n_permutations,
        },
        "landmarks": _landmarks(results) if view.marked else None,
    }
    return {"warp": summary}


def warp_sentences(summary: dict[str, Any]) -> list[str]:
    warp, count = summary["warp"], summary["n_clouds"]
    noise = {
        name: f"{min(1 if x is None else x, 1):.0%}" for name, x in warp["repeatability"].items()
    }
    sentences = [
        f"Sampling noise is {noise['warp']} of the distance between specimens in the warp, and"
        f" {noise['lot']} in LOT."
    ]
    if tested := warp["differences"]:
        whole = "surface" if summary["dimensions"] == 3 else "outline"
        part = f"{max(tested['share'], 0.01):.0%}" if tested["share"] else "no single part"
        if 1 / (1 + tested["permutations"]) <= LEVEL:
            sentences.append(
                f"The shape differs with {summary['target']} on {part} of the {whole}."
            )
    if marks := warp["landmarks"]:
        given = len(marks["given"])
        carried = f"{marks['count']} landmarks were given on {given} of the {count} specimens"
        sentences.append(carried + (" and carried to the rest." if given < count else "."))
        if marks["mean_error"] is not None:
            sentences.append(
                f"Carried from the others, they miss by {marks['mean_error']:.3g} on average in the"
                f" files' units, or {marks['relative_error']:.1%} of the radius."
            )
    return sentences


def _landmarks(results: Results) -> dict[str, Any]:
    described, study = results.views["warp"], results.study
    digests = {one.digest for one in described.view.marked}
    errors = described.records["landmark_errors"]
    rows = np.flatnonzero(np.isfinite(errors).any(axis=1))
    means = np.nanmean(errors[rows], axis=1)
    return {
        "count": len(described.view.labels),
        "given": [
            n for n, digest in zip(study.names, study.digests, strict=True) if digest in digests
        ],
        "errors": {study.names[row]: mean for row, mean in zip(rows, means, strict=True)},
        "mean_error": means.mean() if len(rows) else None,
        "relative_error": np.mean(means / described.records["size"][rows]) if len(rows) else None,
    }
