"""Each feature through the library."""

from functools import partial

from registry import add, cohort, label, samples, scenes

import wherediff as wd


def on_samples(function: str, size: tuple, **options):
    return lambda _: partial(getattr(wd, function), *samples(*size), **options)


for size in [
    (100, 100, 3),
    (1000, 1000, 1),
    (1000, 1000, 10),
    (1000, 1000, 2000),
    (10_000, 10_000, 20, "clustered"),
    (10_000, 10_000, 384),
    (1000, 100_000, 8),
    (50_000, 50_000, 4, "duplicates"),
    (50_000, 50_000, 8),
    (50_000, 50_000, 50, "clustered"),
    (500_000, 500_000, 8),
]:
    add("compare", label(*size), on_samples("compare", size))

for method in ["auto", "gaussian", "anisotropic", "spectral", "net-logit", "ks"]:
    for n in [1000, 10_000] + [100_000] * (method != "gaussian"):
        size = (n, n, 8)
        add("two_sample_test", f"{method}, {label(*size)}", on_samples("two_sample_test", size, method=method))

for size in [(2000, 200_000, 8), (100_000, 100_000, 4, "duplicates"), (100_000, 100_000, 8, "clustered")]:
    add("estimate_discrepancy", label(*size), on_samples("estimate_discrepancy", size))


def images(size: int, _):
    return partial(wd.compare_images, *scenes(size))


def on_cohort(count: int, cells: int, _):
    simulated = cohort(count, cells)
    return partial(wd.compare_cohort, simulated.tables(), simulated.groups)


for side in [200, 2000]:
    add("compare_images and compare_cohort", f"two images of {side:,} x {side:,}", partial(images, side))
for count in [20, 200]:
    add("compare_images and compare_cohort", f"{count} subjects of 10,000 cells x 7", partial(on_cohort, count, 10_000))


def with_result(step: str, scratch):
    x, y = samples(50_000, 50_000, 8)
    result, path = wd.compare(x, y, n_resamples=99), scratch / "result.h5"
    result.save(path)
    return {
        "save": partial(result.save, path),
        "load": partial(wd.load, path),
        "report": partial(result.report, scratch / "report.html"),
        "assign": partial(result.assign, y),
    }[step]


for step in ["save", "load", "report", "assign"]:
    add("A result of 100,000 rows", step, partial(with_result, step))
