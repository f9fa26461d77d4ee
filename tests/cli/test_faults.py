import json

import numpy as np
import pandas as pd
import pytest

from monge.datasets import make_crossing_lines
from tests.analysis.synthetic import monge

STRIKES = 90 - np.degrees(0.3) - np.array([60, 0])


def catalogue(longitude=-117.5, latitude=60.0):
    """Two crossing lines of 20 km, placed by the lengths of a degree on the ellipsoid at 60°."""
    east, north = 10 * make_crossing_lines(random_state=0)[0].T
    return pd.DataFrame(
        {
            "latitude": latitude + north / 111.41,
            "longitude": (longitude + east / 55.80 + 180) % 360 - 180,
            "depth": 5,
            "place": "=3km N of Aïn, <b>Nowhere</b>",
            "type": "earthquake",
        }
    ).round(5)


@pytest.fixture
def faults(tmp_path):
    def run(text, *flags, encoding="utf-8"):
        text = text if isinstance(text, str) else text.to_csv(index=False)
        (tmp_path / "in.csv").write_bytes(text.encode(encoding))
        return monge("faults", tmp_path / "in.csv", "--out", tmp_path / "out", "--json", *flags)

    return run


@pytest.mark.slow
@pytest.mark.parametrize("longitude", [-117.5, 180])
def test_faults_have_their_true_place_length_and_strike(faults, tmp_path, longitude):
    events = catalogue(longitude)
    events.loc[0, "type"], events.loc[1, "latitude"] = "quarry blast", np.nan
    result = faults(events)
    assert "first on line 3" in result.err
    assert result.json["left_out"] == {"no_position": 1, "not_earthquakes": 1}
    table = pd.read_csv(tmp_path / "out/faults.csv").sort_values("strike")
    np.testing.assert_allclose(table.strike, STRIKES, atol=0.5)
    np.testing.assert_allclose(table.length, 20, atol=1)
    np.testing.assert_allclose(table.longitude % 360, longitude % 360, atol=0.02)
    assert (table.strike_low <= table.strike).all() and (table.strike <= table.strike_high).all()

    written = pd.read_csv(tmp_path / "out/events.csv")
    pd.testing.assert_frame_equal(written.iloc[:, :3], events.iloc[:, :3])
    assert written.place[0].startswith("'=3km") and written.fault[:2].isna().all()
    assert dict(written.fault.value_counts().drop(0)) == dict(
        zip(table.fault, table.events, strict=True)
    )
    for feature in json.loads((tmp_path / "out/faults.geojson").read_text())["features"]:
        ends = np.array(feature["geometry"]["coordinates"])
        assert np.hypot(*np.diff(ends, axis=0)[0] * [55.80, 111.41]) == pytest.approx(20, abs=1)


@pytest.mark.slow
def test_a_catalogue_as_spreadsheets_save_it(faults):
    events = catalogue()
    expected = faults(events).json["faults"]
    renamed = events.set_axis(["Lat", "LON (deg)", "Depth_km", "place", "Type"], axis=1)
    text = "Events\r\n\r\n" + renamed.to_csv(sep=";", decimal=",", lineterminator="\r\n")
    assert faults(text, encoding="cp1252").json["faults"] == expected
    in_meters = events.assign(depth=5000).rename(columns={"depth": "depth (m)"})
    assert faults(in_meters).json["faults"] == expected


@pytest.mark.slow
@pytest.mark.parametrize(("header", "flags"), [("", ""), ("X Y", ""), ("b a", "--columns b,a")])
def test_plain_coordinates(faults, header, flags):
    rows = "\n".join(f"{x} {y}" for x, y in make_crossing_lines(random_state=0)[0])
    found = faults(f"{header}\n{rows}", *flags.split()).json["faults"]
    np.testing.assert_allclose(sorted(one["strike"] for one in found), STRIKES, atol=0.5)


@pytest.mark.slow
def test_depth_is_down_and_z_is_up(faults):
    north, height = np.random.default_rng(0).uniform(-1, 1, (2, 600))
    east = np.random.default_rng(1).normal(-height, 0.01)
    for vertical in ({"z": height}, {"depth": -height}):
        events = pd.DataFrame({"x": east, "y": north, **vertical})
        (fault,) = faults(events, "--dimensions", 3).json["faults"]
        assert ((fault["strike"] + 180) % 360, fault["dip"]) == pytest.approx((180, 45), abs=1)


@pytest.mark.slow
def test_a_line_on_the_map_gets_its_dip_from_the_depths_that_are_known(faults):
    rng = np.random.default_rng(0)
    north, depth = rng.uniform(0, 30, 800), rng.uniform(0, 8, 800)
    east = rng.normal(-depth / np.tan(np.radians(75)), 0.1)
    depth[:50] = np.nan
    (fault,) = faults(pd.DataFrame({"x": east, "y": north, "depth": depth})).json["faults"]
    assert (fault["strike"], fault["dip"], fault["depth"]) == pytest.approx((180, 75, 4), abs=0.5)
    assert fault["events"] > 780


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("a,b\n1,2\n", "give --columns"),
        ("lat,lon\n1,2\n95,3\n", "line 3: 'lat' must be in degrees"),
        ("lat,lon,depth\n1,2,7000\n", "must be in km"),
        ("lat,lon\n1,2\n35N,3\n", "line 3: column 'lat' must hold numbers"),
        ("lat,latitude,lon\n1,2,3\n", "same coordinate"),
        ("1,2,3,4\n5,6,7,8\n", "without a header"),
        ("x,y,m\n,,1\n,,2\n", "no earthquake has a position"),
    ],
)
def test_bad_catalogues_write_nothing(faults, tmp_path, text, cause):
    assert cause in faults(text).error
    assert not (tmp_path / "out").exists()


@pytest.mark.slow
def test_a_comcat_download(data, tmp_path):
    summary = monge("faults", data / "quakes/comcat_sample.csv", "--out", tmp_path, "--json").json
    assert (summary["events"], summary["left_out"]["not_earthquakes"]) == (181, 2)
    assert summary["columns"] == ["longitude", "latitude", "depth"]


@pytest.mark.slow
def test_ridgecrest_has_both_faults(data, tmp_path):
    path = data / "quakes/ridgecrest_2019.csv.gz"
    summary = monge("faults", path, "--out", tmp_path, "--runs", 0, "--json").json
    found = pd.DataFrame(summary["faults"])
    strikes = found.strike % 180
    assert found[strikes.between(130, 155)].length.max() > 30
    cross = found[strikes.between(22.5, 67.5) & found.latitude.between(35.6, 35.7)]
    assert cross.length.max() > 8


@pytest.mark.slow
def test_named_columns_are_degrees_and_depth(faults):
    events = catalogue()
    expected = faults(events).json["faults"]
    renamed = events.set_axis(["Lat_dd", "Lon_dd", "focal", "place", "type"], axis=1)
    assert faults(renamed, "--columns", "lon_dd,lat_dd,focal").json["faults"] == expected


@pytest.mark.slow
def test_the_rows_of_rounded_positions_are_no_faults(faults):
    blob = np.random.default_rng(0).normal([-117, 35], 0.1, (3000, 2)).round(2)
    assert faults(pd.DataFrame(blob, columns=["lon", "lat"])).json["on_faults"] < 60


@pytest.mark.slow
def test_a_dipping_plane_that_the_map_does_not_show_is_found_in_space(faults):
    east, north, noise = np.random.default_rng(0).uniform(-1, 1, (3, 300))
    events = pd.DataFrame({"x": east, "y": north, "depth": 5 + east + noise / 50})
    assert faults(events, "--dimensions", 2).json["on_faults"] < 75
    summary = faults(events).json
    assert summary["dimensions"] == 3 and summary["faults"][0]["stability"] > 0.8
    assert summary["faults"][0]["dip"] == pytest.approx(45, abs=1)
