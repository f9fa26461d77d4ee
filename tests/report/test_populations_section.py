"""The populations' section in a real browser, and their figures."""

import pandas as pd
import pytest

from tests.analysis.synthetic import write_cytometry
from tests.report.reading import svg_texts, trace


@pytest.mark.slow
def test_the_page_and_the_figures_show_what_the_tables_hold(report, tmp_path):
    with report(*write_cytometry(tmp_path / "study"), "--state-channels", "pErk") as page:
        second = pd.read_csv(tmp_path / "out/populations.csv").iloc[1]
        shares = pd.read_csv(tmp_path / "out/abundances.csv", index_col="file")
        page.press("#population-table button >> nth=1", "Enter")
        name, rest, stim, *_ = page.locator("#population-table .chosen td").all_text_contents()
        assert name.startswith(f"{second['population']}:")
        assert [rest, stim] == [f"{100 * second[f'share_{c}']:.2g}%" for c in ("rest", "stim")]

        page.fill("#search", "d2_stim")
        share = shares.at["d2_stim.fcs", str(second["population"])]
        assert trace(page, "population-samples", "y", -1) == pytest.approx([100 * share])

    figures = tmp_path / "out/figures"
    assert {"pErk", "Shift from rest"} <= set(svg_texts(figures / "shifts.svg"))
    assert {"rest", "stim"} <= set(svg_texts(figures / "abundances.svg"))
