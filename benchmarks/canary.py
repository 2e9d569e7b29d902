"""What the canary attack measures on breast cancer, for sound and broken mechanisms.

python benchmarks/canary.py [SEED ...]
"""

import sys
import time
from unittest.mock import patch

import audit
from audit.defenses import dp_bcd


def with_a_tenth_of_the_noise(ledger, value, *, sensitivity, noise, rng):
    ledger.record(noise=noise)
    return value + rng.normal(0, noise * sensitivity / 10, value.shape)


def show(title, defense, seed):
    start = time.perf_counter()
    # Neither the cache nor a worker would see the patches below.
    result = audit.run(data="breast-cancer", defense=defense, attack="canary", seed=seed, cache=False, jobs=1)
    (measured,), (detectable,) = result.select("epsilon.measured"), result.select("epsilon.detectable")
    seconds = time.perf_counter() - start
    print(f"  {title}: {measured.value:.2f} of {detectable.value:.2f}, in {seconds:.0f} s", flush=True)


for seed in map(int, sys.argv[1:] or ["0"]):
    print(f"seed {seed}")
    show("as printed", "dp-bcd-paper", seed)
    show("sound, epsilon 1", "dp-bcd", seed)
    with patch.object(audit.Ledger, "release", with_a_tenth_of_the_noise):
        show("a tenth of the noise", "dp-bcd", seed)
    with patch.object(dp_bcd, "_clipped", lambda residuals, norm: residuals):
        show("no clipping", "dp-bcd", seed)
