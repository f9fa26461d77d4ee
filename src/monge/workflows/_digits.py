"""scikit-learn's bundled digits as image files, for the demonstration.

They are the test set of Alpaydin and Kaynak's Optical Recognition of Handwritten Digits (1998).
"""

from __future__ import annotations

from pathlib import Path

import numpy as np
from sklearn.datasets import load_digits

from monge.io.output._images import write_image

_PER_DIGIT = 40
_BRIGHTNESS_PER_LEVEL = 15


def write_digits(training: Path, unseen: Path, seed: int) -> None:
    """Fill a subfolder of `training` for each digit, and put one more of each in `unseen`."""
    digits = load_digits()
    pixels = (digits.images * _BRIGHTNESS_PER_LEVEL).astype(np.uint8)
    rng = np.random.default_rng(seed)
    for digit in digits.target_names:
        spare, *rows = rng.permutation(np.flatnonzero(digits.target == digit))[: _PER_DIGIT + 1]
        write_image(pixels[spare], unseen / f"digit_{digit}.png")
        for row in rows:
            write_image(pixels[row], training / str(digit) / f"{row:04}.png")
