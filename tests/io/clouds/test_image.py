import numpy as np
import png
import pytest
from PIL import Image

from monge import Cloud
from monge.io import FileFormatError, read_cloud, write_cloud
from monge.io.clouds._formats import read_source

PIXELS = np.array([[255, 0, 0], [0, 0, 51]], np.uint8)
GREY = Image.fromarray(PIXELS)
BLACK, WHITE = Image.new("L", GREY.size, 0), Image.new("L", GREY.size, 255)
IMAGES = {
    "grey": (GREY, False),
    "colour": (GREY.convert("RGB"), False),
    "palette": (GREY.convert("RGB").quantize(), False),
    "16 bits": (Image.fromarray(PIXELS.astype(np.uint16) * 200), False),
    "white ink, clear ground": (Image.merge("LA", [WHITE, GREY]), False),
    "black ink, clear ground": (Image.merge("LA", [BLACK, GREY]), False),
    "dark on light": (Image.fromarray(255 - PIXELS).convert("RGB"), True),
    "dark on light, 16 bits": (Image.fromarray(65535 - PIXELS.astype(np.uint16) * 200), True),
}


@pytest.mark.parametrize("name", IMAGES)
def test_pixels_with_x_right_and_y_up(tmp_path, name):
    image, invert = IMAGES[name]
    image.save(tmp_path / "a.png")
    source = read_source(tmp_path / "a.png", invert=invert)
    assert (source.cloud.points.tolist(), source.image_shape) == ([[0, 1], [2, 0]], (2, 3))
    np.testing.assert_allclose(source.cloud.weights, [5 / 6, 1 / 6])


@pytest.mark.parametrize("interlace", [False, True])
@pytest.mark.parametrize("mode", ["LA", "RGB", "RGBA"])
def test_sixteen_bits_are_kept(tmp_path, mode, interlace):
    pixels = np.random.default_rng(0).integers(1, 65536, (5, 7, len(mode)))
    info = {"bitdepth": 16, "interlace": interlace}
    png.from_array(pixels.reshape(5, -1).tolist(), mode, info).save(tmp_path / "a.png")
    light = pixels[..., 0] if mode == "LA" else pixels[..., :3] @ [0.299, 0.587, 0.114]
    mass = light * (pixels[..., -1] if "A" in mode else 1)
    np.testing.assert_allclose(read_cloud(tmp_path / "a.png").weights, mass.ravel() / mass.sum())


def test_a_photograph_is_turned_upright(tmp_path):
    image, exif = Image.new("L", (32, 16)), Image.Exif()
    image.paste(255, (0, 0, 8, 8))
    exif[0x0112] = 6  # shown a quarter turn clockwise, which takes top left to top right
    image.save(tmp_path / "a.JPG", exif=exif, quality=100)
    source = read_source(tmp_path / "a.JPG")
    assert source.image_shape == (32, 16)
    np.testing.assert_allclose(source.cloud.weights @ source.cloud.points, [11.5, 27.5], atol=0.1)


def test_faults(tmp_path, save, monkeypatch):
    BLACK.save(tmp_path / "blank.png")
    with pytest.raises(FileFormatError, match="blank: all black"):
        read_cloud(tmp_path / "blank.png")
    Image.linear_gradient("L").save(tmp_path / "whole.png")
    with pytest.raises(FileFormatError, match="truncated"):
        read_cloud(save("cut.png", (tmp_path / "whole.png").read_bytes()[:200]))
    with pytest.raises(FileFormatError, match="neither a PNG nor a JPEG"):
        read_cloud(save("text.png", "words"))
    monkeypatch.setattr("monge.io.clouds._image.MAX_PIXELS", 1000)
    with pytest.raises(FileFormatError, match="limit of 1,000 pixels"):
        read_cloud(tmp_path / "whole.png")


def test_an_image_is_written_back_as_it_was(tmp_path):
    GREY.save(tmp_path / "a.png")
    write_cloud(read_cloud(tmp_path / "a.png"), tmp_path / "b.png", shape=(2, 3))
    np.testing.assert_array_equal(Image.open(tmp_path / "b.png"), PIXELS)


def test_rendering_shares_mass_and_keeps_what_falls_outside(tmp_path):
    write_cloud(Cloud([[0.25, 0], [9, 9]], [4, 1]), tmp_path / "a.png", shape=(2, 3))
    np.testing.assert_array_equal(Image.open(tmp_path / "a.png"), [[0, 0, 85], [255, 85, 0]])


def test_without_a_shape_the_cloud_is_scaled_to_fit(tmp_path):
    write_cloud([[-1, 5], [-0.995, 5.001]], tmp_path / "a.png")
    assert read_cloud(tmp_path / "a.png").points.tolist() == [[255, 51], [0, 0]]
