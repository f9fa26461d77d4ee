"""One report of scans as its readers use it: by mouse, by keyboard, on paper and on a phone."""

import shutil

import numpy as np
import pytest
from PIL import Image

from tests.analysis.synthetic import analyze, write_scans
from tests.report.reading import pictures, saved, svg_texts, trace

pytestmark = pytest.mark.slow
STRAY = "low/<b>stray.ply"


@pytest.fixture(scope="module")
def address(tmp_path_factory):
    """A high hill lies among the low ones, so it is missed."""
    study = tmp_path_factory.mktemp("scans") / "study"
    write_scans(study, count=5)
    shutil.move(study / "high/high4.ply", study / STRAY)
    assert analyze(study, "--view", "lot").status == 0
    return study.parent / "out/report.html"


@pytest.fixture(scope="module")
def page(visit, address):
    with visit(address) as page:
        yield page


def ringed(page, plot="pca-chart"):
    return page.locator(f"#{plot} .textpoint").all_text_contents()


def test_one_selection_runs_through_tables_maps_and_shapes(page):
    page.click(f"#score tr:has-text('{STRAY}') td >> nth=1")
    assert ringed(page) == ringed(page, "tree-chart") == ringed(page, "lost-chart") == [STRAY]
    assert STRAY in page.inner_text("#specimen")
    assert page.inner_text("#chosen-facts").startswith(f"{STRAY}: low, predicted high")
    place = trace(page, "pca-chart", "x", -1)
    assert place in trace(page, "pca-chart", "x", 1)  # crossed as a miss

    page.fill("#search", "LOW2")
    assert ringed(page) == ["low/low2.ply"]
    assert "low/low2.ply" in page.inner_text("#specimen")
    assert page.locator("#score tr.chosen").count() == 0
    page.fill("#search", "nobody")
    assert page.is_visible("#not-found") and ringed(page) == []

    across = trace(page, "lost-chart", "customdata")
    page.locator("#lost-chart .point").nth(3).click(force=True)
    assert ringed(page) == [across[3]]
    page.click("#chosen-clear")
    assert ringed(page) == []


def test_the_keyboard_names_points_and_choices_outlast_a_change_of_axis(page):
    page.press("#pca-chart", "ArrowRight")
    first = trace(page, "pca-chart", "customdata")[trace(page, "pca-chart", "x").argmin()]
    assert ringed(page) == [first]
    page.press("#legend button >> nth=0", "Enter")
    assert page.evaluate("document.activeElement.textContent") == "●high"
    page.select_option("#map-y", index=2)
    assert ringed(page) == [first]
    assert np.count_nonzero(trace(page, "pca-chart", "marker.opacity") == 1) == 4


def test_shapes_turn_together_keep_their_turn_and_reset_together(page):
    rows = ("gallery", "between-shapes", "mode-shapes", "separation-shapes", "specimen")
    before = [pictures(page, row) for row in rows]
    page.press("#mode-shapes canvas", "ArrowLeft")
    turned = [pictures(page, row) for row in rows]
    assert all(now[0] != then[0] for now, then in zip(turned, before, strict=True))
    page.fill("#mode-slider", "2")
    assert pictures(page, "mode-shapes")[1] == turned[2][2]
    page.fill("#mode-slider", "0")
    page.click("#specimen >> text=Reset the view")
    assert [pictures(page, row) for row in rows] == before

    page.hover("#mode-shapes canvas")
    top = page.evaluate("scrollY")
    page.mouse.wheel(0, 100)
    page.wait_for_function("top => scrollY > top", arg=top)
    assert pictures(page, "mode-shapes") == before[2]


@pytest.mark.parametrize("pair", ["between", "separation"])
def test_choosing_one_class_twice_swaps_the_two(page, pair):
    page.select_option(f"#{pair}-from", "low")
    assert page.input_value(f"#{pair}-to") == "high"


def test_saved_figures_explain_themselves(page):
    texts = svg_texts(saved(page, "#pca-chart + .saving >> text=SVG"))
    assert {"Principal components (PCA)", "high", "low", "predicted wrongly"} <= set(texts)
    texts = svg_texts(saved(page, "#mode-shapes >> text=SVG"))
    assert texts[0].startswith("Main modes of variation, mode 1")
    assert {"The mean", "Move per standard deviation, in radii of the cloud", "0"} <= set(texts)
    with Image.open(saved(page, "#mode-shapes >> text=PNG")) as picture:
        assert 0.05 < np.mean(np.asarray(picture.convert("L")) < 240) < 0.8


def test_names_in_a_warning_lead_to_their_specimens(page):
    html = "Check low/low1.ply and 'low/low3.ply', not xlow/low2.ply."
    linked = page.evaluate(
        "text => { const item = element('li', text); linkNames(item);"
        " return [item.textContent, ...[...item.children].map((one) => one.textContent)]; }",
        html,
    )
    assert linked == [html.replace("'", ""), "low/low1.ply", "low/low3.ply"]


def test_every_figure_fits_the_paper(page):
    page.emulate_media(media="print")
    widths = page.evaluate(
        """() => {
          document.body.style.width = "700px";
          const drawn = document.querySelectorAll(".main-svg:first-child .cartesianlayer, canvas");
          const ends = [...drawn].map((one) => one.getBoundingClientRect().right);
          document.body.style.width = "";
          return ends;
        }"""
    )
    page.emulate_media(media="screen")
    assert len(widths) > 15 and min(widths) > 100 and max(widths) <= 702


def test_a_phone_scrolls_over_plots_and_shapes(visit, address):
    with visit(address, viewport={"width": 390, "height": 700}, has_touch=True) as page:
        assert page.evaluate("document.documentElement.scrollWidth") == 390
        boxes = [one.bounding_box() for one in page.locator("#mode-shapes canvas").all()]
        assert len({round(box["width"]) for box in boxes}) == 1
        touch = page.context.new_cdp_session(page)
        for target in ("#pca-chart", "#mode-shapes canvas"):
            page.eval_on_selector(target, "one => one.scrollIntoView({block: 'center'})")
            top = page.evaluate("scrollY")
            for kind, y in (("Start", 380), ("Move", 340), ("Move", 280), ("End", None)):
                points = [{"x": 120, "y": y}] if y else []
                touch.send(
                    "Input.dispatchTouchEvent", {"type": f"touch{kind}", "touchPoints": points}
                )
            page.wait_for_function("top => scrollY > top + 30", arg=top, timeout=30_000)
