"""Figures with a mark for each cloud: the map and the tree of clusters."""

from __future__ import annotations

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure

from monge._base.checks import Floats
from monge.analysis._run import Results
from monge.report._figures.style import INK, N_STYLES, all_plain, plain, room_for, sheet, style_of
from monge.report._misses import missed_rows
from monge.report._wording import percent

_MOST_VECTOR_DOTS, _MOST_LEAVES_NAMED, _KEY_ROWS = 5000, 40, 26
_MOST_BOLD_MISSES = 100  # more would hide the colours
_TIGHT_KEY: Any = {"fontsize": 8, "labelspacing": 0.25, "handlelength": 1, "handletextpad": 0.4}


def draw_map(results: Results) -> Figure:
    components = results.structure.components
    figure, axes = sheet("Principal components", 5, 4.4)
    _mark_clouds(figure, axes, results, components.plane)
    shares = np.pad(components.shares, (0, 2))
    across, up = (f"PC {i + 1} ({percent(shares[i], 0)})" for i in range(2))
    axes.set(xlabel=across, ylabel=up)
    axes.set_aspect("equal", adjustable="datalim")
    return figure


def draw_tree(results: Results) -> Figure:
    tree = results.structure.clusters.tree
    if tree is None:
        raise ValueError("there are too many clouds to draw their tree")
    names = all_plain(results.study.entries[row].name for row in tree.leaves)
    is_named = len(names) <= _MOST_LEAVES_NAMED
    figure, axes = sheet("Clusters by Ward's method", 7, 4.4 + is_named * room_for(names))
    joins = list(np.dstack([tree.positions, tree.heights]))
    axes.add_collection(LineCollection(joins, colors="#6b7785", linewidths=0.8))
    places = np.argsort(tree.leaves)
    _mark_clouds(figure, axes, results, np.c_[places, np.zeros(len(places))])
    axes.set_xticks(range(len(names) * is_named), names * is_named, rotation=90)
    axes.set_ylabel("Ward distance")
    axes.spines["bottom"].set_visible(False)
    return figure


def _mark_clouds(figure: Figure, axes: Axes, results: Results, points: Floats) -> None:
    """By label or else by cluster, with misses crossed. The figure is widened for the key."""
    partition, labels = results.partition, results.study.labels
    size, many = 5 if len(points) <= 300 else 2.5, len(points) > _MOST_VECTOR_DOTS
    codes, key = partition.codes, []
    sets = [(codes == i, name, style_of(i)) for i, name in enumerate(partition.names[:N_STYLES])]
    if (n_more := len(partition.names) - N_STYLES) > 0:
        sets.append((codes >= N_STYLES, f"{n_more} more", style_of(-1) | {"fillstyle": "full"}))
    if partition.kind == "thirds" and labels.numbers is not None:
        x, y = points.T
        dots = axes.scatter(x, y, s=size**2, c=labels.numbers, rasterized=many, zorder=2)
        figure.colorbar(dots, label=plain(labels.target), shrink=0.7)
        sets = []
    for is_member, name, style in [*sets, (codes < 0, "not scored", style_of(-1))]:
        if is_member.any():
            (marks,) = axes.plot(*points[is_member].T, markersize=size, rasterized=many, **style)
            key.append((marks, plain(name)))
    if partition.kind == "classes" and len(missed := missed_rows(results)):
        look: Any = {"color": INK, "markersize": size + 1, "rasterized": many}
        look["markeredgewidth"] = 0.8 if len(missed) <= _MOST_BOLD_MISSES else 0.15
        key.append((axes.plot(*points[missed].T, "x", **look)[0], "predicted wrongly"))
    if key:
        handles, names = map(list, zip(*key, strict=True))
        columns = -(-len(key) // _KEY_ROWS)
        figure.legend(handles, names, loc="outside right center", ncols=columns, **_TIGHT_KEY)
        figure.set_figwidth(figure.get_figwidth() + columns * (0.3 + room_for(names)))
