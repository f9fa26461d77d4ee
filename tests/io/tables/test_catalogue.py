import numpy as np
import pytest

from monge.io import FileFormatError
from monge.io.tables._catalogue import read_catalogue


@pytest.mark.parametrize(
    ("header", "depth"),
    [
        ("Latitude,Longtitude,Depth", 8),
        ("Lat (°N),Lon (°E),Depth/km", 8),
        ("evla,evlo,evdp", 8),
        ("lat_dd,long_dd,depth_m", 8000),
    ],
)
def test_spellings_of_the_coordinates(save, header, depth):
    catalogue = read_catalogue(save("c.csv", f"{header}\n46.5,7.25,{depth}\n"))
    assert (catalogue.positions.tolist(), catalogue.geographic) == ([[7.25, 46.5, -8]], True)


@pytest.mark.parametrize(
    ("column", "kept", "left_out"),
    [
        ("event_type", ["earthquake", "induced or triggered event", ""], ["Quarry Blast"]),
        ("EventType", ["not reported", "mining-induced"], ["mining explosion", "landslide"]),
        ("ET", ["eq", "le", "uk"], ["qb", "ex"]),
        ("magType", ["ml", "mi"], []),
    ],
)
def test_only_other_sources_are_left_out(save, column, kept, left_out):
    text = f"lat,lon,{column}\n" + "".join(f"46,7,{kind}\n" for kind in kept + left_out)
    natural = read_catalogue(save("c.csv", text)).natural
    assert natural.tolist() == [True] * len(kept) + [False] * len(left_out)


def test_no_depth_need_be_known(save):
    catalogue = read_catalogue(save("c.csv", "lat,lon,depth\n46,7,nan\n47,8,\n"))
    np.testing.assert_array_equal(catalogue.positions, [[7, 46, np.nan], [8, 47, np.nan]])


@pytest.mark.parametrize(
    ("text", "remedy"),
    [
        ("lat,lon,depth\n46,7,8800\n", "in metres, end the column's name in _m"),
        ("7.9\t45.9\t2012.25\t4\t4\t2.1\t8.8\t14\t21\n", "add a first line .* ZMAP"),
        (",0,1\n0,5,6\n1,7,8\n", "give `columns`"),
    ],
)
def test_refusals_name_the_remedy(save, text, remedy):
    with pytest.raises(FileFormatError, match=remedy):
        read_catalogue(save("c.txt", text))
