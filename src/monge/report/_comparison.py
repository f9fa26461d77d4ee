"""One self-contained HTML page for a comparison of two samples."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import numpy as np
from markupsafe import Markup

from monge._base.checks import Floats
from monge.io._bytes import first_bytes
from monge.io.output._write import to_json, write_text
from monge.io.tables._variables import Variable
from monge.report._template import render
from monge.workflows._comparison import Comparison

_LEVEL = 0.05
_SIGNATURE = '<meta name="generator" content="monge compare">'
_MOST_CHANNELS_DRAWN = 50
_MOST_LEVELS_DRAWN = 12


def check_destination(path: Path) -> None:
    """Only an earlier page of this kind may be replaced."""
    if path.is_dir():
        raise ValueError(f"`out` must name a file, such as {path / 'comparison.html'}")
    if path.is_file() and _SIGNATURE.encode() in first_bytes(path, 500):
        return
    if path.exists():
        raise ValueError(f"{path} is not a page of monge compare; move it or choose another `out`")


def is_least(comparison: Comparison) -> bool:
    """Whether no shuffle reached what was observed, so that the true p-value may be smaller."""
    summary = comparison.summary
    parts = [summary["network_pvalue"], summary["kernel_pvalue"]]
    reached = [round(p * (summary["permutations"] + 1)) - 1 for p in parts if p is not None]
    return min(reached) == 0 and round(summary["pvalue"] * (summary["permutations"] + 1)) <= 2


def verdict(comparison: Comparison) -> list[str]:
    """The outcome in sentences."""
    summary = comparison.summary
    if summary["pvalue"] > _LEVEL:
        lines = [f"No difference is shown at level {_LEVEL}, which does not prove there is none."]
    else:
        ranked = [summary["channels"][column] for column in _ranking(comparison)[:3]]
        names = [one["name"] for one in ranked if one["reliance"] > ranked[0]["reliance"] / 3]
        lines = [f"The samples differ{', most in ' + ', '.join(names) if names else ''}."]
    if is_least(comparison):
        lines.append(
            f"The p-value is the least that {summary['permutations']:,} permutations can give."
        )
    rows = "{:,} and {:,} rows".format(*summary["points"])
    if summary["points"] != summary["stored_points"]:
        rows += ", drawn from {:,} and {:,},".format(*summary["stored_points"])
    if summary["groups"] is None:
        return [*lines, f"The {rows} are taken as independent."]
    groups = "{:,} and {:,} groups".format(*summary["groups"])
    return [*lines, f"The {rows} are in {groups}, with {summary['paired_groups']:,} in both."]


def write_comparison(comparison: Comparison, path: Path) -> None:
    page = render(
        "comparison.html",
        ["comparison.js"],
        signature=Markup(_SIGNATURE),
        samples=comparison.samples,
        summary=comparison.summary,
        differ=comparison.summary["pvalue"] <= _LEVEL,
        is_least=is_least(comparison),
        verdict=verdict(comparison),
        channels=[comparison.summary["channels"][column] for column in _ranking(comparison)],
        data=to_json(_data(comparison)),
    )
    write_text(path, page)


def _ranking(comparison: Comparison) -> list[int]:
    channels = comparison.summary["channels"]
    return sorted(
        range(len(channels)), key=lambda i: (-channels[i]["reliance"], -channels[i]["gap"])
    )


def _data(comparison: Comparison) -> dict[str, Any]:
    """What the page's script draws, with the channels that matter most first."""
    columns = _ranking(comparison)[:_MOST_CHANNELS_DRAWN]
    channels = [comparison.channels[column] for column in columns]
    sides = [sample.rows[:, columns].T for sample in comparison.samples]
    places = [
        np.transpose(list(map(_places, channels, rows[:, columns].T))) for rows in comparison.shown
    ]
    return {
        "summary": comparison.summary,
        "channels": [channel.name for channel in channels],
        "kinds": [channel.kind for channel in channels],
        "levels": list(map(_level_names, channels)),
        "rows": places,
        "scores": [scores.round(6) for scores in comparison.scores],
        "histograms": list(map(_marginal, channels, *sides)),
        "witness": _histogram(*comparison.scores),
        "times": comparison.result.times,
        "statistics": comparison.result.statistic_by_time,
    }


def _level_names(channel: Variable) -> list[str]:
    if channel.kind != "category":
        return []
    others = ["(others)"] * (len(channel.levels) > _MOST_LEVELS_DRAWN)
    return [*channel.levels[:_MOST_LEVELS_DRAWN], *others, "(empty)"]


def _places(channel: Variable, values: Floats) -> Floats:
    """Values on the page's axes, where rare categories share a place and gaps have the last."""
    if channel.kind != "category":
        return values
    return np.nan_to_num(values.clip(max=_MOST_LEVELS_DRAWN), nan=len(_level_names(channel)) - 1)


def _marginal(channel: Variable, first: Floats, second: Floats) -> dict[str, Any]:
    if channel.kind != "category":
        return _histogram(first, second)
    edges = np.arange(len(_level_names(channel)) + 1) - 0.5
    return _shares(edges, _places(channel, first), _places(channel, second))


def _histogram(first: Floats, second: Floats) -> dict[str, Any]:
    pooled = np.concatenate([first, second])
    low, high = np.nanquantile(pooled, [0.002, 0.998])
    if low == high:
        low, high = low - max(1, abs(low) / 100), high + max(1, abs(high) / 100)
    edges = np.linspace(low, high, min(max(round(len(pooled) ** 0.5 / 1.5), 5), 50) + 1)
    return _shares(edges, first, second)


def _shares(edges: Floats, *sides: Floats) -> dict[str, Any]:
    """Each sample's share of rows in common bins. The outer bins take in the far tails."""
    shares = [np.histogram(side.clip(edges[0], edges[-1]), edges)[0] / len(side) for side in sides]
    return {"edges": edges, "shares": shares}
