"""The warp's section in a real browser."""

import pytest

from monge.io import write_cloud
from tests.clouds.warp.specimens import cut, potato, tossed
from tests.report.reading import pictures, saved, svg_texts


@pytest.mark.slow
def test_shapes_turn_together_and_a_specimen_is_found_by_name(report, tmp_path):
    for i in range(6):
        made = potato(1 + i / 50, (0.3, 0.6)[i % 2])
        mesh = cut(tossed(made, i), made.points[:, 0], 0.12 * (i == 5))
        write_cloud(mesh, tmp_path / f"study/{('low', 'high')[i % 2]}/<b>{i}.ply")
    with report() as page:
        page.fill("#mode-slider", "2")
        minus, middle, plus = pictures(page, "mode-shapes")
        assert minus != middle == plus

        assert "high/<b>5.ply" in page.inner_text("#specimen")
        assert "missing is blue" in page.inner_text("#specimen")
        page.fill("#search", "<B>2")
        assert "low/<b>2.ply" in page.inner_text("#specimen")
        assert "missing" not in page.inner_text("#specimen")

        before = pictures(page, "specimen")
        page.press("#mode-shapes .pictures canvas", "ArrowLeft")
        assert pictures(page, "specimen")[0] != before[0]
        page.click("#between-shapes >> text=Reset the view")
        assert pictures(page, "specimen") == before

        assert page.evaluate("roundTicks(0.021)") == [0, 0.005, 0.01, 0.015, 0.02]
        assert "The mean shape" in svg_texts(saved(page, "#warp-differences >> text=SVG"))
