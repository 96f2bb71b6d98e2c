"""The claims of section 6 of Cazals and Lhéritier, checked against what each model's generator knows."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from wherediff.datasets.generators import generate
from wherediff.datasets.samples import Samples
from wherediff.discrepancy import estimate_discrepancy
from wherediff.experiments.claims import NOT_PUBLISHED, Claim, Experiment, over_seeds
from wherediff.landscape import Landscape
from wherediff.plumbing.runtime import in_parallel
from wherediff.seeds import derive
from wherediff.twosample.api import two_sample_test

#: Labels of the rows, by `delta_max`.
type Clusters = Mapping[float, np.ndarray]

_LEVEL = 0.01
#: How closely a cluster must agree with the truth to count as the same thing. The paper judges by eye.
AGREEMENT = 0.8
_PUBLISHED_CLUSTERS = {"crenels": 2, "mixtures": 5, "digits": 2}


def run_paper(
    model: str, settings: Mapping[str, Any], estimator: Mapping[str, Any], seed: int
) -> tuple[Samples, np.ndarray, Clusters]:
    """Return a model's samples, discrepancies and clusters, as the workflow's stages give them for one seed."""
    samples = generate(model, rng=derive(seed, "paper", model, "data"), **settings["data"])
    delta = estimate_discrepancy(samples.x, samples.y, rng=derive(seed, "paper", model, "discrepancy"), **estimator)
    landscape = Landscape.of_points(delta, samples.points, settings["graph_k"])
    clusters = {level: landscape.clusters(delta_max=level, rho=settings["rho"]) for level in settings["delta_max"]}
    return samples, delta, clusters


def claims_over_seeds(
    model: str, settings: Mapping[str, Any], *, estimator: Mapping[str, Any], mmd: Mapping[str, Any], seeds: list[int]
) -> list[Claim]:
    """Run a model's whole experiment for each value of the config's seed."""

    def claims(seed: int) -> list[Claim]:
        samples, _, clusters = run_paper(model, settings, estimator, seed)
        test = two_sample_test(samples.x, samples.y, method="gaussian", rng=derive(seed, "paper", model, "mmd"), **mmd)
        return model_claims(model, samples, clusters, test.pvalue)

    return over_seeds(in_parallel(claims, seeds))


def model_claims(model: str, samples: Samples, clusters: Clusters, pvalue: float) -> list[Claim]:
    """Return the claims about one model, given its clusters and the p-value of the Gaussian MMD test."""
    check = {"crenels": _crenels, "digits": _digits}.get(model, _mixtures)
    experiment, claims = Experiment(model, "paper", real=model == "digits"), []
    for delta_max, labels in clusters.items():
        where = f"At delta_max {delta_max:g},"
        if model in _PUBLISHED_CLUSTERS:
            count = int(labels.max()) + 1
            claims.append(experiment.equal(f"{where} the number of clusters", _PUBLISHED_CLUSTERS[model], count))
        claims += check(experiment, where, samples, labels, delta_max)
    published = "below 0.01" if model in _PUBLISHED_CLUSTERS else NOT_PUBLISHED
    return [*claims, experiment.at_most("The MMD test rejects: p-value", published, pvalue, _LEVEL)]


def _crenels(experiment: Experiment, where: str, samples: Samples, labels: np.ndarray, _: float) -> Iterator[Claim]:
    angle, ranges = samples.truth["angle"], samples.truth["crenels"]
    inside = (ranges[:, :1] <= angle) & (angle <= ranges[:, 1:])
    for (low, high), rows in zip(ranges, inside, strict=True):
        claim = f"{where} a cluster is the crenel from {low:g} to {high:g} degrees: F1"
        yield experiment.at_least(claim, "yes, by eye", best_f1(labels, rows), AGREEMENT)
    narrowest = inside[np.diff(ranges).argmin()]
    claim = f"{where} the highest cluster is the narrowest crenel: F1"
    yield experiment.at_least(claim, "yes, by eye", best_f1(np.where(labels == 0, 0, -1), narrowest), AGREEMENT)
    of_x, of_y = (_mean(labels[rows] >= 0) for rows in (~samples.in_y, samples.in_y))
    yield experiment.claim(
        f"{where} the clusters are richer in y, and the rest in x",
        "yes",
        f"clusters hold {of_x:.0%} of x and {of_y:.0%} of y",
        of_y > of_x,
    )


def _digits(experiment: Experiment, where: str, samples: Samples, labels: np.ndarray, _: float) -> Iterator[Claim]:
    digit = samples.truth["digit"]
    commonest = sorted(int(np.bincount(digit[labels == label]).argmax()) for label in range(labels.max() + 1))
    named = " and ".join(map(str, commonest)) or "none"
    yield experiment.equal(f"{where} the commonest digit of each cluster", "3 and 8", named)
    purity = [np.bincount(digit[labels == label]).max() / np.sum(labels == label) for label in range(len(commonest))]
    claim = f"{where} each cluster is of one digit: the least purity"
    yield experiment.at_least(claim, "yes, by eye", min(purity, default=0.0), AGREEMENT)


def _mixtures(
    experiment: Experiment, where: str, samples: Samples, labels: np.ndarray, delta_max: float
) -> Iterator[Claim]:
    truly_above = samples.truth["discrepancy"] >= delta_max
    claim = f"{where} clustered points have a true discrepancy above it: their share"
    yield experiment.at_least(claim, NOT_PUBLISHED, _mean(truly_above[labels >= 0]), AGREEMENT)


def best_f1(labels: np.ndarray, rows: np.ndarray) -> float:
    """Return the F1 score of the cluster that best matches a set of rows, or 0 if there is no cluster."""
    hits, sizes = np.bincount(labels + 1, rows)[1:], np.bincount(labels + 1)[1:]
    return float(np.max(2 * hits / (sizes + max(rows.sum(), 1)), initial=0))


def _mean(flags: np.ndarray) -> float:
    return float(flags.mean()) if len(flags) else 0.0
