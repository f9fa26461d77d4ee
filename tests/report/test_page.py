"""The report in a real browser; skipped without Chromium."""

import numpy as np
import pytest
from PIL import Image

from monge import Cloud
from monge.io import write_cloud
from tests.analysis.synthetic import (
    write_blobs,
    write_cytometry,
    write_labels,
    write_scans,
)
from tests.report.reading import pictures, trace


@pytest.mark.slow
def test_scans_turn_and_the_sliders_move_them(report, tmp_path):
    write_scans(tmp_path / "study")
    with report("--view", "lot") as page:
        assert page.inner_text(".tiles .main b") == "100.0%"
        assert trace(page, "prediction-chart", "z").tolist() == [[1, 0], [0, 1]]
        assert page.locator("[data-title*='Cloud'], [data-title*='Share']").count() == 0

        for slider, stops in (("between", ("0", "0.5", "1")), ("mode", ("-2", "0", "2"))):
            moving = []
            for stop in stops:
                page.fill(f"#{slider}-slider", stop)
                moving.append(pictures(page, f"{slider}-shapes")[1])
            assert len(set(moving)) == 3
        assert moving[::2] == pictures(page, "mode-shapes")[::2]

        before = pictures(page, "gallery")
        page.hover("#between-shapes canvas")
        page.mouse.down()
        page.hover("#between-shapes canvas", position={"x": 40, "y": 50})
        page.mouse.up()
        turned = pictures(page, "gallery")
        assert turned[0] != before[0]

        page.check("#show-points")
        assert pictures(page, "gallery")[0] != turned[0]


@pytest.mark.slow
def test_plain_channels_show_the_one_that_differs_first(report, tmp_path):
    plain = "--preset", "none", "--cofactor", 5, "--channels", "CD3,CD20,pErk"
    with report(*write_cytometry(tmp_path / "study"), *plain) as page:
        assert page.locator("#channel-chart .ytick").all_text_contents()[0] == "pErk"
        assert trace(page, "between-bars", "y") == pytest.approx([0, 0, 2], abs=0.15)
        assert trace(page, "separation-scene", "z")[0].min() > 1.5
        assert "may see all clouds" in page.inner_text("#method")
        assert page.inner_text("#separation-higher") == "stim"
        assert "d0_rest" in page.locator("#tree-chart .xtick").all_text_contents()

        page.select_option("#map-color", "donor")
        page.click("#legend >> text=d1")
        assert np.flatnonzero(trace(page, "pca-chart", "marker.opacity") == 1).tolist() == [2, 3]


@pytest.mark.slow
def test_pairs_batches_and_any_column_are_drawn(report, tmp_path):
    rows = np.arange(16)
    names = write_blobs(tmp_path / "study", rows % 2 * 2 + rows // 8 * 9)
    facts = {"donor": rows // 2, "plate": rows // 8, "age": 20.5 + rows // 2 * 3}
    table = write_labels(tmp_path / "study", file=names, kind=[*"ab"] * 8, **facts)
    design = "--group", "donor", "--batch", "plate", "--correct-batch"
    with report("--labels", table, "--target", "kind", *design) as page:
        within = trace(page, "within-chart", "x", 1)
        np.testing.assert_allclose(within[::2], -within[1::2], atol=1e-3)
        assert np.ptp(np.sign(within[::2])) == 0
        before, after = (
            abs(trace(page, f"batch-{stage}-chart", "x")[:8].mean())
            for stage in ("before", "after")
        )
        assert before > 4 and after < 0.3
        page.select_option("#map-color", "age")
        assert trace(page, "pca-chart", "marker.color").tolist() == facts["age"].tolist()
        assert page.inner_text("#variance-table tr:nth-child(2) td") == "kind"


@pytest.mark.slow
def test_users_text_stays_text(report, tmp_path):
    labels = ["</script><img src=x onerror=alert(1)>", "<b>007</b> &amp;"]
    rng, study = np.random.default_rng(0), tmp_path / "study"
    names = [f"<i>{i}.csv" for i in range(6)]
    for i, name in enumerate(names):
        points = rng.normal(9 * (i % 2), 1, (20, 2))
        write_cloud(Cloud(points, feature_names=["<sup>u", "%{y}"]), study / name)
    with report("--labels", write_labels(study, **{"file": names, "<u>kind": labels * 3})) as page:
        assert page.locator("main img, main u, main sup").count() == 0
        assert page.inner_text("h1") == "study by <u>kind"
        assert page.locator("#between-from option").all_text_contents() == labels
        assert labels[1] in page.locator("#prediction-chart .xtick").all_text_contents()
        assert page.locator("#between-bars .xtick").all_text_contents() == ["<sup>u", "%{y}"]
        page.locator("#pca-chart .point").nth(1).hover(force=True)
        assert page.text_content("#pca-chart .hovertext").startswith("<i>1.csv" + labels[1])


@pytest.mark.slow
def test_a_regression_plots_its_held_out_predictions(report, tmp_path):
    ages = np.arange(8) * 2.5
    names = write_blobs(tmp_path / "study", ages)
    table = write_labels(tmp_path / "study", file=names, age=[*ages[:-1], ""])
    with report("--labels", table, "--channels", "u") as page:
        assert trace(page, "prediction-chart", "x").tolist() == ages[:-1].tolist()
        assert trace(page, "prediction-chart", "y") == pytest.approx(ages[:-1], abs=1)


@pytest.mark.slow
def test_unlabelled_images_are_clustered_and_painted(report, tmp_path):
    (tmp_path / "study").mkdir()
    for i in range(6):
        pixels = np.zeros((12, 12), np.uint8)
        pixels[1 : 8 + i // 2, 5:7] = 255
        Image.fromarray(pixels.T if i % 2 else pixels).save(tmp_path / f"study/{i}.png")
    with report() as page:
        assert page.locator("#score").count() == 0
        assert "0.png, 2.png, 4.png" in page.inner_text("#cluster-table")
        assert len(set(pictures(page, "gallery"))) == 2
