"""The map of faults in a real browser."""

import numpy as np
import pytest

from monge.datasets import make_crossing_lines
from tests.analysis.synthetic import monge
from tests.report.reading import trace


@pytest.mark.slow
def test_the_map_of_faults_follows_its_table_and_keeps_names_as_text(visit, tmp_path):
    points = make_crossing_lines(random_state=0)[0]
    depths = np.random.default_rng(0).uniform(0, 15, len(points))
    points[:, 1] += 0.002 * depths  # degrees for each km, so that the faults dip
    name, path = "<img src=x onerror=alert(1)>", tmp_path / "<b>&.csv"
    np.savetxt(path, np.c_[points, depths], delimiter=",", header=f"{name},n,depth", comments="")
    flags = "--columns", f"{name},n,depth", "--out", tmp_path / "out", "--json"
    faults = monge("faults", path, *flags).json["faults"]
    with visit(tmp_path / "out/map.html") as page:
        assert page.inner_text("h1") == "2 faults in <b>&.csv"
        assert page.text_content("#map .xtitle") == name
        assert sorted(page.locator("#map .annotation").all_text_contents()) == ["1", "2"]

        page.press("[data-fault='2'] button", "Enter")
        assert page.inner_text("#section-name") == "Fault 2,"
        colors = page.evaluate(
            "Object.fromEntries(byId('section').data.map((one) => [one.name, one.marker?.color]))"
        )
        assert len({colors["fault 1"], colors["fault 2"], page.evaluate("colorOf(0)")}) == 3
        across, down = (np.diff(trace(page, "section", axis, -1)[:2])[0] for axis in "xy")
        assert np.degrees(np.arctan2(down, across)) == pytest.approx(faults[1]["dip"])
