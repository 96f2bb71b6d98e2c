"""The table of the statistics' means and standard deviations, by Monte Carlo and from the limiting distribution."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from wherediff.datasets.departures import NOISE, arc
from wherediff.experiments.claims import NOT_PUBLISHED, Claim, Experiment
from wherediff.experiments.talk.kernels import DELTA, gaussian_features, prescribed_kernel, unlabelled
from wherediff.kernels.gaussian import gaussian_kernel
from wherediff.kernels.spectrum import spectral_features
from wherediff.kernels.theory import Departure
from wherediff.seeds import stream

_TAUS = {200: 0.5, 400: 0.5 / math.sqrt(2)}
_POPULATION = 10_000
#: theta0, theta1, sigma0, sigma1 and r, as printed in the talk.
PUBLISHED = {
    (200, "Gaussian", "Monte Carlo"): (0.4771, 0.5444, 0.0677, 0.0704, 0.4874),
    (200, "Gaussian", "theory"): (0.4754, 0.5439, 0.0676, 0.0736, 0.4848),
    (200, "L2", "Monte Carlo"): (0.0489, 0.0958, 0.0214, 0.0306, 0.9000),
    (200, "L2", "theory"): (0.0488, 0.0939, 0.0214, 0.0312, 0.8573),
    (200, "spectral", "Monte Carlo"): (0.0985, 0.2046, 0.0348, 0.0587, 1.1351),
    (200, "spectral", "theory"): (0.0983, 0.2013, 0.0374, 0.0620, 1.0354),
    (400, "Gaussian", "Monte Carlo"): (0.2381, 0.2720, 0.0334, 0.0359, 0.4885),
    (400, "Gaussian", "theory"): (0.2379, 0.2722, 0.0339, 0.0368, 0.4850),
    (400, "L2", "Monte Carlo"): (0.0243, 0.0477, 0.0107, 0.0153, 0.8972),
    (400, "L2", "theory"): (0.0244, 0.0471, 0.0106, 0.0157, 0.8616),
    (400, "spectral", "Monte Carlo"): (0.0490, 0.1036, 0.0177, 0.0305, 1.1343),
    (400, "spectral", "theory"): (0.0490, 0.1003, 0.0188, 0.0310, 1.0290),
}


def run(*, runs: int, seed: int) -> dict[str, Any]:
    """Return the table and each kernel's spectrum, all divided by that kernel's top eigenvalue under p."""
    generator = stream(seed, "kernels")
    kernel = prescribed_kernel(generator)
    population = unlabelled(arc, 5000, -DELTA, generator)
    weights = {"L2": np.eye(len(kernel.references)), "spectral": spectral_features(kernel(population))}
    p, q = arc(_POPULATION, 0, generator), arc(_POPULATION, -DELTA, generator)
    nystrom = gaussian_features(population[:1500])
    departures = {"Gaussian": Departure.of(nystrom(p), nystrom(q)).debiased()}
    departures |= {name: Departure.of(kernel(p) @ mix, kernel(q) @ mix).debiased() for name, mix in weights.items()}

    def statistics(points: np.ndarray, contrast: np.ndarray) -> list[float]:
        difference = contrast @ kernel(points)
        gaussian = contrast.astype(np.float32) @ gaussian_kernel(points, points, NOISE, np.float32) @ contrast
        return [gaussian, *(np.square(difference @ mix).sum() for mix in weights.values())]

    rows = {}
    for n, tau in _TAUS.items():
        simulated = np.array([_simulate(statistics, n, share, runs, stream(seed, n, share)) for share in (0, tau)])
        for column, (name, departure) in enumerate(departures.items()):
            limits = np.array([departure.chi_square_limit(n, n, share) for share in (0, tau)])
            for source, values in (("Monte Carlo", simulated[:, :, column]), ("theory", limits)):
                rows[n, name, source] = _summary(*values / departure.eigenvalues[0])
    spectra = {
        name: {
            "eigenvalues": departure.eigenvalues / departure.eigenvalues[0],
            "contributions": departure.contributions / departure.eigenvalues[0],
            "needed": departure.sample_size(power=0.95),
            "onset": departure.bound_onset(),
        }
        for name, departure in departures.items()
    }
    return {"rows": rows, "published": PUBLISHED, "spectra": spectra}


def claims(result: dict[str, Any]) -> list[Claim]:
    experiment, rows, spectra = Experiment("talk: moments", "talk"), result["rows"], result["spectra"]
    found = [
        experiment.claim(
            f"n = {n}, {kernel}, {source}: theta0, theta1, sigma0, sigma1 and r are each within 20% of the talk's",
            ", ".join(f"{value:.4f}" for value in published),
            ", ".join(f"{value:.4f}" for value in rows[n, kernel, source]["moments"]),
            np.allclose(rows[n, kernel, source]["moments"], published, rtol=0.2, atol=0),
        )
        for (n, kernel, source), published in PUBLISHED.items()
    ]
    gap = max(abs(row["power"] - rows[n, kernel, "theory"]["power"]) for (n, kernel, _), row in rows.items())
    found.append(experiment.at_most("Largest gap between predicted and simulated power", NOT_PUBLISHED, gap, 0.1))
    shares = {
        kernel: spectrum["contributions"].cumsum() / spectrum["contributions"].sum()
        for kernel, spectrum in spectra.items()
    }
    halfway = {kernel: 1 + int(np.searchsorted(share, 0.5)) for kernel, share in shares.items()}
    found.append(
        experiment.claim(
            "The anisotropic kernels gather half of the departure in fewer modes than the Gaussian",
            "shown in a figure",
            ", ".join(f"{kernel} {modes}" for kernel, modes in halfway.items()),
            max(halfway["L2"], halfway["spectral"]) < halfway["Gaussian"],
        )
    )
    return found + [
        experiment.claim(
            f"{kernel}, tau = 1: the lower bound on power first exceeds 0 at a larger n than 95% power needs",
            NOT_PUBLISHED,
            f"{spectrum['onset']:,} against {spectrum['needed']:,} a sample",
            spectrum["onset"] > spectrum["needed"],
        )
        for kernel, spectrum in spectra.items()
    ]


def _simulate(
    statistics: Callable[[np.ndarray, np.ndarray], list[float]],
    n: int,
    tau: float,
    runs: int,
    generator: np.random.Generator,
) -> list[list[float]]:
    """The second sample has a fixed count of points from q, which come last."""
    moved, contrast = int(n * tau), np.repeat([1 / n, -1 / n], n)
    draws = (np.concatenate([arc(2 * n - moved, 0, generator), arc(moved, -DELTA, generator)]) for _ in range(runs))
    return [statistics(points, contrast) for points in draws]


def _summary(null: np.ndarray, alternative: np.ndarray) -> dict[str, Any]:
    ratio = (alternative.mean() - null.mean()) / (alternative.std() + null.std())
    return {
        "moments": np.array([null.mean(), alternative.mean(), null.std(), alternative.std(), ratio]),
        "power": np.mean(alternative > np.quantile(null, 0.95)),
    }
