"""All of MNIST, downloaded once."""

import gzip
import os
from pathlib import Path

import numpy as np

from audit.core.errors import InputError
from audit.core.space import Array

ADDRESS = "https://ossci-datasets.s3.amazonaws.com/mnist/"
CHECKSUMS = {
    "train-images-idx3-ubyte.gz": "440fcabf73cc546fa21475e81ea370265605f56be210a4024d2ca8f203523609",
    "t10k-images-idx3-ubyte.gz": "8d422c7b0a1c1c79245a5bcf07fe86e33eeafee792b84584aec276f5a2dbc4e6",
    "train-labels-idx1-ubyte.gz": "3552534a0a558bbed6aed32b30c495cca23d567ec52cac8be1a0730e8010255c",
    "t10k-labels-idx1-ubyte.gz": "f7ae60f92e00ec6debd23a6088c31dbd2371eca3ffa0defaefb259924204aec6",
}


def read_mnist() -> dict[str, Array]:
    import platformdirs
    import pooch

    folder = platformdirs.user_cache_path("privacy-audit") / "mnist"
    address = os.environ.get("AUDIT_MNIST_URL", ADDRESS).rstrip("/") + "/"
    contents = []
    for name, checksum in CHECKSUMS.items():
        try:
            file = pooch.retrieve(
                address + name,
                f"sha256:{checksum}",
                name,
                folder,
                downloader=pooch.HTTPDownloader(timeout=15),
            )
        except (OSError, ValueError) as error:
            cause = "its checksum is wrong" if "hash" in str(error) else "it could not be fetched"
            raise InputError(
                f"MNIST's {name} is needed from {address}, but {cause}. Put the four .gz files in {folder}, "
                "name a mirror in AUDIT_MNIST_URL, or use --data mnist-10k, which needs no network."
            ) from error
        contents.append(gzip.decompress(Path(file).read_bytes()))
    x = np.concatenate([np.frombuffer(content, np.uint8, offset=16) for content in contents[:2]])
    training, holdout = (np.frombuffer(content, np.uint8, offset=8) for content in contents[2:])
    digit, split = (
        np.append(training, holdout),
        np.repeat(["train", "holdout"], [len(training), len(holdout)]),
    )
    return {
        "x": x.reshape(-1, 28, 28),
        "digit": digit,
        "above_five": (digit > 5).astype(int),
        "parity": digit % 2,
        "split": split,
    }
