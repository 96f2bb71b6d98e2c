"""The machine's limits on all cores, each followed by the hot loops that it bounds."""

from functools import partial

import numpy as np
from registry import add, samples

import wherediff as wd
from wherediff.plumbing.runtime import allowed_cores, in_parallel

CORES = allowed_cores()
GROUP = "Hot loops and the machine's limits"


def on_every_core(step, repeats: int, *shapes):
    def build(_):
        operands = [[np.full(shape, 0.5, np.float32) for shape in shapes] for _ in range(CORES)]
        return lambda: in_parallel(lambda own: [step(*own) for _ in range(repeats)], operands)

    return build


def neighbours(_):
    return partial(wd.nearest_neighbours, np.vstack(samples(5000, 5000, 1000)).astype(np.float32), 30)


def contrasts(_):
    from wherediff.design.permutations import Permutations

    features = np.vstack(samples(50_000, 50_000, 640)).astype(np.float32)
    return partial(Permutations(np.arange(100_000) % 2).mean_differences, features.__getitem__)


def kernel_means(_):
    from wherediff.kernels.anisotropic import AnisotropicKernel

    points = np.vstack(samples(250_000, 250_000, 7)).astype(np.float32)
    return partial(AnisotropicKernel.fit(points, references=1000).mean, points)


def ball_sums(_):
    from wherediff.design.permutations import Permutations
    from wherediff.significance.scan import Scan
    from wherediff.significance.tallies import RowTally
    from wherediff.space.tiling import Tiling
    from wherediff.space.views import balls

    points = np.random.default_rng(0).standard_normal((100_000, 8), np.float32)
    finest = next(balls(Tiling.of(points)))
    return partial(Scan.of, [finest], RowTally(Permutations(np.arange(100_000) % 2)), 100_000)


PRODUCT = on_every_core(np.matmul, 20, *[(1024, 1024)] * 3)
add(GROUP, "Limit: float32 matrix product", PRODUCT, work=(CORES * 20 * 2 * 1024**3, "GFLOP/s"))
add(GROUP, "Neighbour search, 10,000 points, d = 1,000", neighbours, work=(2 * 10_000**2 * 1000, "GFLOP/s"))
add(GROUP, "640 features under 999 permutations, 100,000 rows", contrasts, work=(2 * 640 * 1e8, "GFLOP/s"))
add(GROUP, "Limit: float32 exp", on_every_core(np.exp, 4000, 65_536, 65_536), work=(CORES * 4000 * 65_536, "G/s"))
add(GROUP, "A subject's summary, 500,000 cells x 1,000 references", kernel_means, work=(5e8, "G/s"))
add(GROUP, "Limit: reading memory", on_every_core(np.max, 10, 10**8), work=(CORES * 10 * 4e8, "GB/s"))
add(GROUP, "Counting labels in balls of up to 64, 100,000 rows", ball_sums, work=(100_000 * 64 * 1024, "GB/s"))
