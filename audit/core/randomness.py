"""Independent random streams derived from the audit's one seed."""

import hashlib
import json

import numpy as np


def stream(seed: int, *purpose: str) -> np.random.Generator:
    """A generator that depends on the seed and the purpose alone, not on what else the audit runs."""
    digest = hashlib.sha256(json.dumps([seed, *purpose]).encode()).digest()
    return np.random.default_rng(int.from_bytes(digest))
