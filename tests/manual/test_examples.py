"""Every example shows what it claims, and draws its picture. `make examples` runs them in full."""

import runpy
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image
from scipy.ndimage import zoom
from sklearn.datasets import load_digits, load_sample_images

from tests.manual.claims import CLAIMS
from tests.manual.models import skip_without_models

EXAMPLES = sorted((Path(__file__).parents[2] / "examples").glob("*.py"))


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::monge.ConvergenceWarning")
@pytest.mark.parametrize("example", EXAMPLES, ids=lambda path: path.stem)
def test_an_example_shows_what_it_claims(example, monkeypatch, request):
    skip_without_models(example.read_text(encoding="utf-8"))
    inputs = []
    if example.stem == "bridge_cells":
        inputs = [str(request.getfixturevalue("data") / "cytometry/bcrxl")]
    elif example.stem == "bridge_digits":
        digits, inputs = load_digits(), ["digits.npz"]
        images = zoom(15 * digits.images[:350], (1, 3.5, 3.5), order=1)
        np.savez("digits.npz", images=images, labels=digits.target[:350])
    elif example.stem == "colour_transfer":
        inputs = ["photo.png", "palette.png"]
        for image, name in zip(load_sample_images().images, inputs, strict=True):
            Image.fromarray(image[::10, ::10]).save(name)
    monkeypatch.setattr(sys, "argv", [str(example), *inputs, "picture.png"])
    variables = SimpleNamespace(**runpy.run_path(str(example), run_name="__main__"))
    sys.modules["matplotlib.pyplot"].close("all")
    assert CLAIMS[example.stem](variables)
    with Image.open("picture.png") as picture:
        assert np.asarray(picture.convert("L")).std() > 10
