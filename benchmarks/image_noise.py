"""False areas in unchanged, noisy pairs of images, and the changes that the test of areas hides.

Usage: image_noise.py. With WHEREDIFF_DATA set, noise is also added to parts of the real Taizhou scene.
"""

import os
import runpy
from itertools import product
from pathlib import Path
from unittest.mock import patch

import numpy as np
from scipy import ndimage
from sklearn.metrics import roc_auc_score

from wherediff.datasets.scenes import read_taizhou, simulate
from wherediff.images import change
from wherediff.results.images import numbered_areas

TESTS = runpy.run_path(Path(__file__).parents[1] / "tests/test_change.py")
NOISES, RUNS = TESTS["NOISES"], {64: 40, 150: 20, 400: 5}
SIDES, CONTRASTS = (2, 3, 5, 8, 16), (15, 30, 60)


def maps(a, b, seed):
    """Return the scores before and after the test of areas, or None if the pair is not found to be registered."""
    with patch.object(change, "without_noise", wraps=change.without_noise) as spy:
        after = change.find_change(a, b, seed)
    return None if after is None else (spy.call_args.args[0], after)


def farmland(size, generator):
    return ndimage.median_filter(simulate(size=size, rng=generator).before, (5, 5, 1)).astype(float)


def taizhou(size, generator):
    top, left = generator.integers(401 - size, size=2)
    part = REAL.before[top : top + size, left : left + size, 3:0:-1]
    return np.clip(110 + 30 * (part - part.mean(axis=(0, 1))) / part.std(axis=(0, 1)), 0, 255)


def false_areas(ground, noise, size):
    counts = []
    for seed in range(RUNS[size]):
        generator = np.random.default_rng([1, size, seed])
        scene = ground(size, generator)
        if both := maps(*(noise(generator, scene, later) for later in (False, True)), seed):
            counts.append([numbered_areas(each).max() for each in both])
    return "{} -> {} of {}".format(*np.count_nonzero(counts, axis=0), len(counts))


def found_squares(noise, contrast, runs=20):
    """Add squares of a random colour, whose bands move by `contrast` levels in the root mean square."""
    found = np.zeros((len(SIDES), 2), int)
    squares = [np.s_[20 + 24 * place :, 20 + 24 * place :] for place in range(len(SIDES))]
    for seed in range(runs):
        generator = np.random.default_rng([2, seed])
        later = (scene := farmland(150, generator)).copy()
        for square, side in zip(squares, SIDES, strict=True):
            colour = generator.normal(size=3)
            later[square][:side, :side] += contrast * colour / np.sqrt(np.mean(colour**2))
        both = maps(noise(generator, scene, False), noise(generator, later, True), seed)
        for place, (square, side) in enumerate(zip(squares, SIDES, strict=True)):
            found[place] += [np.mean(each[square][:side, :side] >= 0.5) >= 0.5 for each in both]
    return " | ".join(f"{before} -> {after}" for before, after in found)


def ranking(scenes, seed):
    changed = np.logical_or.reduce(list(scenes.changed.values()))
    known = changed | scenes.unchanged
    return [
        (roc_auc_score(changed[known], each[known]), np.mean(each[changed] >= 0.5), numbered_areas(each).max())
        for each in maps(scenes.before, scenes.after, seed)
    ]


pairs, grounds = {"simulated": lambda seed: simulate(rng=seed)}, [farmland]
if data := os.environ.get("WHEREDIFF_DATA"):
    files = ("2000TM", "2003TM", "change.bmp", "unchanged.bmp")
    REAL = read_taizhou(*(Path(data, "landsat_taizhou", name) for name in files))
    pairs["Taizhou"], grounds = lambda _: REAL, [farmland, taizhou]
print("AUC, share of the changed pixels that are outlined, and areas: before and after, the mean of 10 seeds")
for name, pair in pairs.items():
    print(name, np.mean([ranking(pair(seed), seed) for seed in range(10)], axis=0).round(6).tolist(), flush=True)
print(f"Squares of side {SIDES} that are found in 20 runs")
for name, contrast in product(("independent", "blurred by 1 pixel", "JPEG of quality 75"), CONTRASTS):
    print(f"{name} | {contrast} | {found_squares(NOISES[name], contrast)}", flush=True)
print(f"Unchanged pairs with any area, at sides {list(RUNS)}")
for (name, noise), ground in product(NOISES.items(), grounds):
    print(name, ground.__name__, *(false_areas(ground, noise, size) for size in RUNS), sep=" | ", flush=True)
