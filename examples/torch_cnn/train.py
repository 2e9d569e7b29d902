"""Saves scikit-learn's 8 x 8 digits as image files with a table of labels, and trains the network on half."""

from pathlib import Path

import numpy as np
import pandas as pd
from model import DEVIATION, MEAN, train
from PIL import Image
from safetensors.torch import save_file
from sklearn.datasets import load_digits

here, digits = Path(__file__).parent, load_digits()
order = np.random.default_rng(0).permutation(len(digits.target))[:1000]
pixels, digit = (digits.images[order] * 255 / 16).astype(np.uint8), digits.target[order]
labels = pd.DataFrame(
    {
        "file": [f"{row}.png" for row in range(1000)],
        "parity": np.where(digit % 2, "odd", "even"),
        "size": np.where(digit > 4, "large", "small"),
        "split": np.repeat(["train", "holdout"], 500),
    }
)
(here / "images").mkdir(exist_ok=True)
for name, image in zip(labels.file, pixels, strict=True):
    Image.fromarray(image).save(here / "images" / name)
labels.to_csv(here / "labels.csv", index=False)

x = (pixels[:500, None] / np.float32(255) - MEAN) / DEVIATION
save_file(train(x, digit[:500] % 2).state_dict(), here / "weights.safetensors")
