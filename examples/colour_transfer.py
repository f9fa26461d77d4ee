"""Give one photograph the colours of another, by exact transport between all their pixels.

python examples/colour_transfer.py [PHOTO PALETTE] [PICTURE.png]

Without photographs it takes the two that come with scikit-learn, by danielbuechele and vultilion
(CC BY 2.0).
"""

import sys

import matplotlib.pyplot as plt
import numpy as np
from PIL import Image
from sklearn.datasets import load_sample_images

import monge

paths = sys.argv[1:3] if len(sys.argv) > 2 else load_sample_images().filenames
photo, palette = (np.asarray(Image.open(path).convert("RGB")) for path in paths)
source, target = (image.reshape(-1, 3).astype(float) for image in (photo, palette))

solution = monge.solve(source, target)
recoloured = solution.apply(target) * len(source)  # the mean colour that each pixel is sent to
print(f"{len(source):,} pixels moved by {solution.cost**0.5:.1f} levels, in root mean square")
print(f"The mean colours now differ by {np.abs(recoloured.mean(0) - target.mean(0)).max():.3f}")

images = photo, palette, recoloured.reshape(photo.shape).round().astype(np.uint8)
figure, panels = plt.subplots(1, 3, figsize=(11, 2.8), layout="constrained")
for axes, image, title in zip(panels, images, ("Photograph", "Palette", "Recoloured"), strict=True):
    axes.imshow(image)
    axes.set_title(title)
    axes.axis("off")
if len(sys.argv) in (2, 4):
    figure.savefig(sys.argv[-1])
else:
    plt.show()
