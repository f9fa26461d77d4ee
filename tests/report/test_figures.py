import io
import re
import sys
from base64 import b64decode
from xml.etree import ElementTree

import numpy as np
import psutil
import pytest
from matplotlib import rc_context
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.transforms import Bbox
from PIL import Image

import monge
from monge.report._figures.catalog import _drawers
from monge.report._figures.drawing.fonts import small_fonts
from monge.report._figures.drawing.painters import paint_surface
from monge.report._figures.drawing.rendering import rendered
from monge.report._figures.drawing.style import SETTINGS
from monge.report._figures.renderer import second_renderer
from tests.report.reading import svg_texts

LABELS = ["$a$ <b>", "_b"]


@pytest.fixture(scope="module")
def analysis():
    rng = np.random.default_rng(0)
    clouds = [rng.normal(0, width, (30, 2)) for width in [1, 3] * 5]
    labels = LABELS * 4 + LABELS[:1] * 2
    return monge.analyze(clouds, labels=labels, reference_points=8, permutations=9, seed=3)


def test_the_map_has_each_class_and_crosses_the_misses(analysis):
    table = analysis.predictions
    missed = (table["label"] != table["prediction"]).to_numpy()
    places = analysis._results.structure.components.scores[:, :2]
    first, second, crosses = (line.get_xydata() for line in analysis.plot("map").axes[0].lines)
    np.testing.assert_array_equal(first, places[table["label"] == LABELS[0]])
    np.testing.assert_array_equal(second, places[table["label"] == LABELS[1]])
    assert missed[-1]
    np.testing.assert_array_equal(crosses, places[missed])


def test_an_unknown_figure_is_refused_with_the_known_ones(analysis):
    with pytest.raises(ValueError, match="one of scores, predictions, map, clusters, means"):
        analysis.plot("populations")


@pytest.mark.slow
def test_each_figure_is_saved_twice_with_its_text_as_text(analysis, tmp_path):
    analysis.save(tmp_path)
    folder = tmp_path / "figures"
    names = {"scores", "predictions", "map", "clusters", "means", "modes", "differences"}
    assert {path.name for path in folder.iterdir()} == {
        f"{name}.{suffix}" for name in names for suffix in ("svg", "pdf")
    }
    for name in names:
        pdf = (folder / f"{name}.pdf").read_bytes()
        assert pdf.startswith(b"%PDF") and b"/FontFile2" in pdf and b"/Type3" not in pdf
        assert analysis.plot(name).get_suptitle() in svg_texts(folder / f"{name}.svg")
    assert set(LABELS) <= set(svg_texts(folder / "map.svg"))
    assert "Move per standard deviation, in the files' units" in svg_texts(folder / "modes.svg")


@pytest.fixture(params=[False, True] if sys.platform == "linux" else [False])
def forking_or_not(request, monkeypatch):
    monkeypatch.setattr("monge.report._figures.renderer._MAY_FORK", request.param)


@pytest.mark.slow
@pytest.mark.usefixtures("forking_or_not")
def test_a_second_process_renders_the_same_bytes_and_is_ended_by_an_error(analysis):
    with pytest.raises(KeyboardInterrupt), second_renderer(2) as renderer:
        drawers = _drawers(analysis._results, analysis.summary)
        for draw in (drawers["map"](), drawers["modes"]()):
            assert renderer.submit(draw).result() == rendered(draw)
        first = psutil.Process(renderer._processes[0].pid)
        processes = [first, *first.children()]
        waiting = renderer.submit(drawers["scores"]())
        raise KeyboardInterrupt
    assert waiting.done()
    assert all(process.poll() is not None for process in renderer._processes)
    assert not any(process.is_running() for process in processes)


@pytest.mark.slow
@pytest.mark.usefixtures("forking_or_not")
def test_no_figure_is_lost_with_the_second_process(analysis, tmp_path):
    with second_renderer(2) as renderer:
        renderer._processes[0].kill()
        analysis._write(tmp_path, renderer)
    assert len(list((tmp_path / "figures").iterdir())) == 14
    assert "Principal components" in svg_texts(tmp_path / "figures/map.svg")


def test_there_is_no_second_process_for_one_job_or_without_an_interpreter(monkeypatch, tmp_path):
    with second_renderer(1) as renderer:
        assert renderer is None
    monkeypatch.setattr(sys, "executable", str(tmp_path / "missing"))
    with second_renderer(2) as renderer:
        assert renderer is None


@pytest.mark.parametrize(
    ("words", "is_cut_down"),
    [("AVATAR, Café\n−2 SD ≤ 5 µm…", True), ("IFN-γ", False), ("Łódź и Київ", False)],
)
def test_small_fonts_draw_text_as_whole_ones_do(words, is_cut_down):
    with rc_context(SETTINGS):
        figure = Figure((3, 1))
        canvas, text = FigureCanvasAgg(figure), figure.text(0.1, 0.3, words)
        whole = canvas.print_to_buffer()
        with small_fonts(figure):
            assert (text.get_fontproperties().get_file() is not None) == is_cut_down
            assert canvas.print_to_buffer() == whole


def test_a_surface_is_upright_and_hides_its_far_side_at_any_resolution():
    figure = Figure((1, 1))
    canvas, axes = FigureCanvasAgg(figure), figure.add_axes((0, 0, 1, 1), xlim=(0, 1), ylim=(0, 1))
    near, far = [[0, 0, 1], [1, 0, 1], [0, 1, 1]], [[0, 0, 0], [1, 0, 0], [1, 1, 0]]
    red_then_blue = np.eye(3)[[0, 2]].repeat(3, axis=0)
    paint_surface(axes, np.array(near + far, float), np.arange(6).reshape(2, 3), red_then_blue)
    for dpi in (40, 100):
        figure.set_dpi(dpi)
        canvas.draw()
        is_lit = np.asarray(canvas.buffer_rgba())[..., :3] > 128
        low, middle, high = dpi // 5, dpi // 2, dpi * 4 // 5
        top, left, bottom, right = is_lit[[low, middle, high, middle], [middle, low, middle, high]]
        assert top.all() and left.tolist() == bottom.tolist() == [True, False, False]
        assert right.tolist() == [False, False, True]


def painted(points, faces, paint):
    figure = Figure((2, 1), dpi=100)
    axes = figure.add_axes((0, 0, 1, 1), xlim=(0, 200), ylim=(0, 100))
    axes.set_axis_off()
    paint_surface(axes, np.array(points, float), np.array(faces), paint)
    FigureCanvasAgg(figure).draw()
    return figure


def test_crossing_faces_each_hide_half_of_the_other_even_when_zoomed_in():
    one, other = (
        [[0, 0, -9], [0, 100, -9], [200, 50, 9]],
        [[200, 0, -9], [200, 100, -9], [0, 50, 9]],
    )
    figure = painted(one + other, [[0, 1, 2], [3, 4, 5]], np.eye(3)[[0, 2]].repeat(3, axis=0))
    for reach in (100, 1e-3):
        figure.axes[0].set(xlim=(100 - reach, 100 + reach), ylim=(50 - reach / 2, 50 + reach / 2))
        figure.canvas.draw()
        colors = np.asarray(figure.canvas.buffer_rgba())[50, [60, 140], :3]
        assert (colors > 128).tolist() == [[False, False, True], [True, False, False]]


def test_a_surface_lies_in_an_svg_file_as_it_does_on_the_screen():
    figure = painted([[30, 10, 0], [150, 20, 0], [60, 70, 0]], [[0, 1, 2]], np.eye(3))
    screen = np.array(figure.canvas.buffer_rgba(), int)
    figure.savefig(svg := io.BytesIO(), format="svg")
    (image,) = ElementTree.fromstring(svg.getvalue()).findall(".//{*}image")
    link = image.get("{http://www.w3.org/1999/xlink}href")
    picture, sheet = (
        Image.open(io.BytesIO(b64decode(link.split(",")[1]))),
        Image.new("RGBA", (200, 100), "white"),
    )
    x, y, *size = (round(float(image.get(key)) / 0.72) for key in ("x", "y", "width", "height"))
    sheet.alpha_composite(picture, (x, y))
    assert list(picture.size) == size and np.abs(screen - np.asarray(sheet)).max() <= 2
    assert np.asarray(picture)[..., 3].sum() / 255 == pytest.approx(3450, rel=0.01)  # its area


@pytest.mark.parametrize("paint", [None, np.eye(3)])
def test_a_surface_has_a_white_ground_in_a_format_without_opacity(paint):
    figure = painted([[30, 10, 0], [150, 20, 0], [60, 70, 0]], [[0, 1, 2]], paint)
    figure.savefig(eps := io.BytesIO(), format="eps")
    digits = re.search(rb"colorimage\s([0-9a-f\s]+)", eps.getvalue())[1]
    pixels = np.frombuffer(bytes.fromhex(digits.decode()), np.uint8).reshape(-1, 3)
    assert (pixels == 255).all(axis=1).mean() == pytest.approx(1 - 3450 / (121 * 61), abs=0.03)


def test_a_cropped_picture_leaves_the_next_one_whole():
    figure = painted([[30, 10, 0], [150, 20, 0], [60, 70, 0]], [[0, 1, 2]], None)
    whole = figure.canvas.print_to_buffer()
    figure.savefig(io.BytesIO(), dpi=50)
    figure.savefig(io.BytesIO(), bbox_inches=Bbox([[0, 0], [0.7, 0.5]]))
    assert figure.canvas.print_to_buffer() == whole


def test_an_svg_file_may_keep_its_surfaces_beside_it(tmp_path):
    with rc_context({"svg.image_inline": False}):
        painted([[0, 0, 0], [9, 0, 0], [0, 9, 0]], [[0, 1, 2]], None).savefig(tmp_path / "a.svg")
    assert len(list(tmp_path.glob("*.png"))) == 1


@pytest.mark.slow
def test_many_long_names_stay_apart_and_on_the_sheet():
    rng = np.random.default_rng(0)
    labels = [f"{'Hemicentetes semispinosus ' * 3}site {i:02}" for i in range(52)] * 3
    clouds = [rng.normal(i % 52, 1, (4, 2)) for i in range(len(labels))]
    analysis = monge.analyze(clouds, labels=labels, reference_points=2, permutations=0, folds=3)
    figure = analysis.plot("map")
    FigureCanvasAgg(figure).draw()
    (key,) = figure.legends
    names = [text.get_text() for text in key.texts]
    assert len(set(names)) == len(names) and "2 more" in names
    box = key.get_window_extent()
    assert figure.bbox.contains(*box.min) and figure.bbox.contains(*box.max)
    assert not box.overlaps(figure.axes[0].bbox)
