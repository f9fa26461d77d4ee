"""The warp's section in a real browser."""

import pytest

from monge.io import write_cloud
from tests.clouds.warp.specimens import cut, potato, tossed
from tests.report.test_page import browser, pytestmark, report  # noqa: F401


@pytest.mark.slow
def test_shapes_turn_together_and_a_specimen_is_found_by_name(report, tmp_path):  # noqa: F811
    for i in range(6):
        made = potato(1 + i / 50, (0.3, 0.6)[i % 2])
        mesh = cut(tossed(made, i), made.points[:, 0], 0.12 * (i == 5))
        write_cloud(mesh, tmp_path / f"study/{('low', 'high')[i % 2]}/<b>{i}.ply")
    with report() as page:

        def pictures(row):
            return page.eval_on_selector_all(
                f"#{row} .pictures canvas", "all => all.map((one) => one.toDataURL())"
            )

        page.fill("#warp-mode-slider", "2")
        minus, middle, plus = pictures("warp-modes")
        assert minus != middle == plus

        assert "high/<b>5.ply" in page.inner_text("#warp-specimen")
        assert "missing is blue" in page.inner_text("#warp-specimen")
        page.fill("#warp-search", "<B>2")
        assert "low/<b>2.ply" in page.inner_text("#warp-specimen")
        assert "missing" not in page.inner_text("#warp-specimen")

        before = pictures("warp-specimen")
        page.press("#warp-modes .pictures canvas", "ArrowLeft")
        assert pictures("warp-specimen")[0] != before[0]
        page.click("#warp-between .reset")
        assert pictures("warp-specimen") == before

        assert page.evaluate("roundTicks(0.021)") == [0, 0.005, 0.01, 0.015, 0.02]
        with page.expect_download() as saved:
            page.click("#warp-modes .save")
        assert saved.value.suggested_filename == "warp-modes.png"
