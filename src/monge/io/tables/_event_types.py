"""Which rows of a catalogue are earthquakes."""

from __future__ import annotations

import re

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from monge.io._text import folded

_TYPE_COLUMN = re.compile(r"(e|ev|evt|event|source)?[ _.-]?type|et")
# QuakeML's words, then the codes of the ANSS networks and of the ISC. Whatever is not listed
# stays in: catalogues have many words for an earthquake, and for one whose type nobody checked.
_NO_EARTHQUAKE = re.compile(
    r"(?!.*(induced|triggered)).*(blast|explos|quarry|mining|collapse|burst|slide|avalanche|sonic"
    r"|acoustic|thunder|crash|meteor|ice.?quake|eruption|nuclear|road.?cut|anthropogenic"
    r"|atmospheric|other.?event|not.?existing).*"
    r"|qb|ex|nt|sn|bc|ls|rs|mi|th|ot|[ks][hmnrx]"
)


def are_earthquakes(table: pd.DataFrame) -> NDArray[np.bool_]:
    """False for explosions, quarry blasts and the like. Induced earthquakes count."""
    natural = np.ones(len(table), bool)
    for name in table.columns:
        if _TYPE_COLUMN.fullmatch(folded(name)):
            others = [kind for kind in set(table[name]) if _NO_EARTHQUAKE.fullmatch(folded(kind))]
            natural &= ~table[name].isin(others).to_numpy()
    return natural
