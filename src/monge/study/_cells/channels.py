"""Which columns of a file are analysed, and the conventions of cytometers."""

from __future__ import annotations

import re
from collections.abc import Sequence

from monge.io._errors import listed
from monge.io._text import folded

_TECHNICAL = re.compile(
    r"time\b|events?$|(cell|event)?[ _-]?length\b|bc[ _-]?\d+(\b|_)|.*barcode|hdr-"
    r"|(event|cell|file|sample)[ _-]?(#|(id|num|number|index|count)\b)"
    r"|(events?|center|offset|width|residual|amplitude)$"
    r"|bead[ _-]?dist|(mahalanobis|bc_separation)_dist",
    re.IGNORECASE,
)
# Only on a mass cytometer are these housekeeping: palladium barcodes, the iridium intercalator,
# normalisation beads and the viability stain. In flow, a DNA stain is what is being studied.
_MASS_TECHNICAL = re.compile(
    r"(?<![a-z])(dna|beads?|cisplatin|viability|live[ _/-]?dead|bckg|bc\d*)(?![a-z])",
    re.IGNORECASE,
)
# These metals can also carry an antibody, so they count only where the stain names nothing else.
_HOUSEKEEPING_METAL = re.compile(
    r"\(?(pd1(0[2-8]|10)|1(0[2-8]|10)pd|ir19[13]|19[13]ir|ce140|140ce)\)?(d[id])?", re.IGNORECASE
)
_MASS_CHANNEL = re.compile(r"[A-Z][a-z]?\d{2,3}\)?D[id]$")
_SCATTER_CHANNEL = re.compile(r"[FS]SC(?![a-z])|[FS]S[ ._-]?(lin|log|int)", re.IGNORECASE)
_MASS_INSTRUMENT = re.compile(r"cytof|helios|dvs", re.IGNORECASE)


def is_mass_cytometry(names: Sequence[str], instrument: str | None) -> bool:
    return bool(_MASS_INSTRUMENT.search(instrument or "")) or any(map(_MASS_CHANNEL.search, names))


def are_cytometer_channels(names: Sequence[str]) -> bool:
    return is_mass_cytometry(names, None) or any(map(_SCATTER_CHANNEL.match, names))


def technical_columns(
    names: Sequence[str], stains: Sequence[str], instrument: str | None
) -> set[int]:
    """The channels that describe the acquisition rather than the cell."""
    mass = is_mass_cytometry(names, instrument)

    def is_technical(name: str, stain: str) -> bool:
        if mass and _HOUSEKEEPING_METAL.fullmatch(stain or name):
            return True
        texts = (name.strip(), stain.strip())
        return any(_TECHNICAL.match(t) or (mass and _MASS_TECHNICAL.search(t)) for t in texts)

    return {
        column for column, pair in enumerate(zip(names, stains, strict=True)) if is_technical(*pair)
    }


def find_columns(wanted: Sequence[str], names: Sequence[str], stains: Sequence[str]) -> list[int]:
    """The column of each wanted channel, given by its name or else by its stain."""
    columns, missing = [], []
    for channel in wanted:
        matches = [i for i, name in enumerate(names) if folded(name) == folded(channel)] or [
            i for i, stain in enumerate(stains) if folded(stain) == folded(channel)
        ]
        if len(matches) > 1:
            raise ValueError(f"{len(matches)} channels are called {channel!r}")
        columns += matches
        missing += [] if matches else [channel]
    if missing:
        known = f"the channels are {listed(names)}" if names else "these clouds name no channels"
        raise ValueError(f"there is no channel {listed(missing)}; {known}")
    return columns
