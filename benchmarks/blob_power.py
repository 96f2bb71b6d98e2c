"""How often the tests that are linear in n see a small planted blob, beside Compress-Then-Test. All simulated."""

import numpy as np
from goodpoints import ctt
from scipy.spatial.distance import pdist

import wherediff as wd

ROWS, FEATURES, RUNS = 16_384, 8, 20
METHODS = ["anisotropic", "spectral", "auto", "Compress-Then-Test"]


def rejects(method: str, share: float, seed: int) -> bool:
    x, y = np.random.default_rng(seed).normal(size=(2, ROWS, FEATURES))
    blob = np.random.default_rng([seed, 1]).choice(ROWS, round(share * ROWS), replace=False)
    y[blob] = 1 + 0.2 * y[blob]
    if method != "Compress-Then-Test":
        return wd.two_sample_test(x, y, method=method, rng=seed).pvalue <= 0.05
    bandwidth = np.sqrt(2) * np.median(pdist(np.vstack([x[:256], y[:256]])))
    return bool(ctt.ctt(x, y, 4, B=999, lam=bandwidth, null_seed=seed, statistic_seed=seed + 1).rejects)


if __name__ == "__main__":
    print(f"| Share of y in the blob | {' | '.join(METHODS)} |\n|---|{'--:|' * len(METHODS)}")
    for share in (0.005, 0.015):
        counts = [sum(rejects(method, share, seed) for seed in range(RUNS)) for method in METHODS]
        print(f"| {share:.1%} | {' | '.join(map(str, counts))} |", flush=True)
