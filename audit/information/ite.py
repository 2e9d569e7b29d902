"""The ITE toolbox's `MIShannon_DKL` with its defaults, which the Cloak paper reports.

It is no measure of information or of privacy: it moves with scale, padding, row order and n.
"""

import numpy as np

from audit.core.space import Array
from audit.information.neighbours import kth_distance

K = 3


def ite_score(x: Array, z: Array, rng: np.random.Generator) -> float:
    """In nats, for (n, features) each. Not finite where rows repeat."""
    m = len(x) // 2
    joint = np.hstack([x[:m], z[:m]])
    apart = np.hstack([rng.permutation(x[m : 2 * m]), rng.permutation(z[m : 2 * m])])
    with np.errstate(divide="ignore", invalid="ignore"):
        ratios = np.log(kth_distance(joint, K, apart) / kth_distance(joint, K))
        return float(joint.shape[1] * ratios.mean() + np.log(m / (m - 1)))
