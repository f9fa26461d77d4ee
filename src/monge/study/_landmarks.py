"""Join landmark files to a study's specimens, and check that the points lie on them."""

from __future__ import annotations

import re
import warnings
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path, PureWindowsPath

import numpy as np
from scipy.spatial import KDTree

from monge._base.checks import Floats
from monge.clouds._geometry import size
from monge.io._errors import fault, listed, quoted
from monge.io._text import folded
from monge.io.clouds._formats import file_kind
from monge.io.landmarks._configuration import Configuration, numbered
from monge.io.landmarks._files import read_landmarks
from monge.transport import Cloud

_MOST_LANDMARKS = 5_000
# In radii from the scan's points. Some landmarks lie in the middle of an opening.
_USUAL_GAP, _LARGEST_GAP = 0.2, 0.8


@dataclass(frozen=True)
class Landmarks:
    """`given` holds the configurations by the study's row, each with all the `labels` in order.

    `strays` are the names in the files that no specimen has.
    """

    labels: tuple[str, ...]
    given: dict[int, Configuration]
    strays: tuple[str, ...] = ()


def join_landmarks(
    paths: Iterable[Path], names: Sequence[str], dim: int, encoding: str | None
) -> Landmarks:
    index, given, strays = _NameIndex(names), dict[int, Configuration](), []
    for one in (each for path in paths for each in read_landmarks(path, encoding=encoding)):
        if (row := index.find(one)) is None:
            strays.append(one)
        elif row in given:
            other = "twice" if given[row].path == one.path else f"in {given[row].path} too"
            raise fault(one.path, f"{quoted(names[row])} has landmarks {other}")
        else:
            given[row] = _in_dimensions(one, dim)
    unknown = tuple(" or ".join(one.names) for one in strays)
    if strays and not given:
        raise fault(
            strays[0].path,
            f"no specimen is called {listed(unknown, 5)}. Give the landmarks, or their file, the"
            f" name of their scan, such as {quoted(names[0])}",
        )
    if not given:
        return Landmarks((), {})
    return replace(_with_common_labels(_spelled_alike(given)), strays=unknown)


def on_specimen(configuration: Configuration, cloud: Cloud, name: str) -> Floats:
    """The reading of the points that lies on the cloud."""
    placed = np.flatnonzero(np.isfinite(configuration.readings[0]).all(axis=1))
    if not len(placed):
        raise fault(configuration.path, f"none of the landmarks of {quoted(name)} is placed")
    tree = KDTree(cloud.points)
    gaps = np.array([tree.query(one[placed])[0] for one in configuration.readings]) / size(cloud)
    # A symmetric scan may fit both readings, and then the first stands.
    usual = np.median(gaps, axis=1)
    best = int(np.flatnonzero(usual <= 2 * usual.min() + 0.01)[0])
    if usual[best] > _USUAL_GAP:
        cause = "do not lie on it; they must be in the coordinates and units of its file"
        raise fault(configuration.path, f"the landmarks of {quoted(name)} {cause}")
    if gaps[best].max() > _LARGEST_GAP:
        label = quoted(configuration.labels[placed[gaps[best].argmax()]])
        cause = "lies far from it; leave its coordinates empty if it was not placed"
        raise fault(configuration.path, f"landmark {label} of {quoted(name)} {cause}")
    points = np.full_like(configuration.readings[best], np.nan)
    points[placed] = configuration.readings[best][placed]
    return points


class _NameIndex:
    """Finds a specimen by its name, with or without folders, suffix and letter case."""

    def __init__(self, names: Sequence[str]) -> None:
        self._names = names
        self._rows: dict[str, set[int]] = defaultdict(set)
        for row, name in enumerate(names):
            for key in _keys(name):
                self._rows[key].add(row)

    def find(self, configuration: Configuration) -> int | None:
        keys = [key for name in configuration.names for key in _keys(name)]
        # People name a file of landmarks after its scan, and add a word: A_J_landmarks.fcsv.
        keys += [re.sub(r"[_.-]+(lms?|landmarks?|markups?|f)?$", "", key) for key in keys]
        rows = next((self._rows[key] for key in keys if key in self._rows), set())
        if len(rows) > 1:
            candidates = listed(sorted(self._names[row] for row in rows), 5)
            cause = f"{quoted(configuration.names[0])} could be any of {candidates}"
            raise fault(configuration.path, cause)
        return min(rows, default=None)


def _keys(name: str) -> list[str]:
    """From the most exact to the least. TPS files have underscores for spaces."""
    path = PureWindowsPath(re.sub(r"[\s=]", "_", folded(name)))
    bare = path.with_suffix("") if path.name and file_kind(path.name) else path
    return [name, path.as_posix(), bare.as_posix(), path.name, bare.name]


def _in_dimensions(configuration: Configuration, dim: int) -> Configuration:
    """Slicer gives a point of an image a third coordinate, which is the same for all."""
    points = configuration.readings[0]
    if len(points) > _MOST_LANDMARKS:
        cause = f"it has {len(points):,} landmarks a specimen; the limit is {_MOST_LANDMARKS:,}"
        raise fault(configuration.path, cause)
    depths = points[:, dim:][np.isfinite(points[:, dim:])]
    if points.shape[1] < dim or len(np.unique(depths)) > 1:
        cause = f"its landmarks have {points.shape[1]} coordinates, but the specimens have {dim}"
        raise fault(configuration.path, cause)
    return replace(configuration, readings=tuple(one[:, :dim] for one in configuration.readings))


def _spelled_alike(given: dict[int, Configuration]) -> dict[int, Configuration]:
    """In order. "Tip" and "tip" are one landmark, unless some specimen has labels so alike."""
    given, first = dict(sorted(given.items())), dict[str, str]()
    if any(len(set(map(folded, one.labels))) < len(one.labels) for one in given.values()):
        return given
    return {
        row: replace(one, labels=tuple(first.setdefault(folded(own), own) for own in one.labels))
        for row, one in given.items()
    }


def _with_common_labels(given: dict[int, Configuration]) -> Landmarks:
    """By label, or by order where labels are not shared, as Slicer's often hold the scan's name."""
    everyone = list(given.values())
    labels = tuple(dict.fromkeys(label for one in everyone for label in one.labels))
    longest = max(everyone, key=lambda one: len(one.labels))
    are_distinct = all(len(set(one.labels) - {""}) == len(one.labels) for one in everyone)
    if are_distinct and all(set(one.labels) & set(longest.labels) for one in everyone):
        if others := tuple(sorted(set(labels) - set(longest.labels))):
            warnings.warn(
                f"Landmarks are matched by label, and {quoted(longest.names[0])} has none called"
                f" {listed(others, 5)}. If they should go by their order, label them alike.",
                stacklevel=2,
            )
        labels = longest.labels + others
        given = {row: _relabelled(one, labels) for row, one in given.items()}
    elif shorter := [one for one in everyone if len(one.labels) < len(longest.labels)]:
        counts = f"{len(shorter[0].labels)} landmarks, but {quoted(longest.names[0])} has"
        cause = f"{quoted(shorter[0].names[0])} has {counts} {len(longest.labels)}"
        raise fault(shorter[0].path, f"{cause}, and their labels do not say which are the same")
    else:
        labels = numbered(longest.labels)
        given = {row: replace(one, labels=labels) for row, one in given.items()}
    placed = np.any([np.isfinite(one.readings[0]).all(axis=1) for one in given.values()], axis=0)
    if not placed.all():
        raise fault(longest.path, f"landmark {quoted(labels[placed.argmin()])} is placed nowhere")
    return Landmarks(labels, given)


def _relabelled(configuration: Configuration, labels: tuple[str, ...]) -> Configuration:
    own = {label: row for row, label in enumerate(configuration.labels)}
    rows = [own.get(label, -1) for label in labels]
    padded = [np.vstack([one, np.full(one.shape[1], np.nan)]) for one in configuration.readings]
    return replace(configuration, labels=labels, readings=tuple(one[rows] for one in padded))
