"""A first look at every cloud, which finds the bad ones and keeps none."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from monge.io import FileFormatError
from monge.io.output._cache import Cache
from monge.study._entries import Entry
from monge.study._reader import Reader, Specimen
from monge.study._workers import Workers
from monge.transport import Cloud


def survey(
    entries: Sequence[Entry], reader: Reader, workers: Workers, cache: Cache
) -> tuple[dict[Path, Specimen], dict[Path, str], dict[Path, str]]:
    """By path: specimens whose clouds are cut to one point, digests, and the faults of the rest."""
    specimens, digests, faults, unseen = {}, {}, {}, []
    for entry, digest in zip(entries, workers.map(_digest, entries, "Looking"), strict=True):
        if isinstance(digest, FileFormatError):
            faults[entry.path] = str(digest)
            continue
        digests[entry.path], key = digest, cache.key("specimen", reader, str(entry.path), digest)
        if (known := cache.get(key)) is not None:
            specimens[entry.path] = replace(known, path=entry.path)
        else:
            unseen.append((entry, key))
    found = workers.map(partial(_inspect, reader=reader), [one for one, _ in unseen], "Reading")
    for (entry, key), specimen in zip(unseen, found, strict=True):
        if isinstance(specimen, FileFormatError):
            faults[entry.path] = str(specimen)
        else:
            specimens[entry.path] = specimen
            cache.put(key, specimen)
    return {e.path: specimens[e.path] for e in entries if e.path in specimens}, digests, faults


def _digest(entry: Entry) -> str | FileFormatError:
    try:
        return entry.digest()
    except FileFormatError as error:
        return error


def _inspect(entry: Entry, reader: Reader) -> Specimen | FileFormatError:
    try:
        specimen = entry.read(reader)
    except FileFormatError as error:
        return error
    cloud = specimen.cloud
    return replace(
        specimen, cloud=Cloud(cloud.points[:1].copy(), feature_names=cloud.feature_names)
    )
