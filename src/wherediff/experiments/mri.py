"""The claims of the diffusion MRI experiment, checked against the planted lesion and on cohorts with none."""

import itertools
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.ndimage import distance_transform_edt

from wherediff.cohort.tensor_profiles import KERNELS, tensor_profile
from wherediff.cohort.tensor_tests import compare_profiles
from wherediff.cohort.tensors import DIFFUSIVITY, STEP
from wherediff.datasets.brains import Brain, phantom
from wherediff.design.subjects import SubjectDesign
from wherediff.experiments.claims import NOT_PUBLISHED, Claim, Experiment, binomial_limits, over_seeds
from wherediff.plumbing.runtime import in_parallel
from wherediff.results.tensors import TensorTest
from wherediff.seeds import derive, stream
from wherediff.settings import Settings

_ALPHA = 0.05
_ALARMS = ("A rejection without a lesion", "Any mark without a lesion", "Any mark out of a lesion's reach")


@dataclass(frozen=True)
class Outcome:
    """One simulated cohort's tests by kernel, and each tested reference's distance from the lesion, in steps."""

    tests: dict[str, TensorTest]
    steps_away: np.ndarray

    def overlap(self, kernel: str, alpha: float) -> tuple[float, int]:
        """Return Dice's coefficient between the marks and the lesion, and the marks that it cannot reach."""
        marked, inside = self.tests[kernel].pvalues <= alpha, self.steps_away == 0
        dice = 2 * np.sum(marked & inside) / max(1, marked.sum() + inside.sum())
        return dice, int(np.sum(marked & (self.steps_away >= 1)))


def simulate(
    template: Brain,
    lesions: Mapping[str, Mapping[str, float]],
    seeds: Sequence[int],
    *,
    radius: float,
    subjects: int = 5,
    step: int = STEP,
    n_resamples: int = 9999,
) -> list[dict[str, Outcome]]:
    """Draw a cohort for each seed, and test it with each lesion, given as the factors of `Brain.scaled`."""
    voxels = template.ball_in_white_matter(radius)
    steps_away = distance_transform_edt(~voxels)[::step, ::step, ::step] / step
    names, sick = list(map(str, range(2 * subjects))), np.arange(2 * subjects) >= subjects

    def profiles(brains: Iterable[Brain]) -> np.ndarray:
        return np.stack([tensor_profile(brain.tensors(), step=step, diffusivity=DIFFUSIVITY) for brain in brains], 1)

    def cohort(seed: int) -> dict[str, Outcome]:
        design = SubjectDesign.of(names, sick, Settings.of(n_resamples=n_resamples, rng=seed))
        brains = [template.subject(stream(seed, name)) for name in names]
        unchanged, outcomes = profiles(brains), {}
        tested = np.isfinite(unchanged).all(axis=(0, 1))
        for lesion, factors in lesions.items():
            changed = unchanged.copy()
            if factors:
                changed[:, subjects:] = profiles(brain.scaled(voxels, **factors) for brain in brains[subjects:])
            anisotropic, isotropic = changed[:2, :, tested]
            findings = compare_profiles(anisotropic, isotropic, np.argwhere(tested), design)
            outcomes[lesion] = Outcome(findings.tests, steps_away[tested])
        return outcomes

    return in_parallel(cohort, seeds)


def lesion_claims(
    name: str,
    template: Brain,
    seeds: Sequence[int],
    *,
    radius: float,
    elongation_factor: float,
    trace_factor: float,
    alpha: float,
    **options: int,
) -> list[Claim]:
    """Return on how many seeds each kernel shows what it should of each lesion."""
    lesions = {"anisotropy": {"elongation": elongation_factor}, "trace": {"trace": trace_factor}, "none": {}}
    return over_seeds(
        [claim for lesion, outcome in cohort.items() for claim in cohort_claims(name, lesion, outcome, alpha)]
        for cohort in simulate(template, lesions, seeds, radius=radius, **options)
    )


def cohort_claims(template: str, lesion: str, outcome: Outcome, alpha: float) -> list[Claim]:
    """Return what each kernel should show of one cohort."""
    experiment, claims = Experiment(f"mri: {template}"), []
    for kernel, test in outcome.tests.items():
        case = f"{'No' if lesion == 'none' else lesion.capitalize()} lesion, {kernel} kernel"
        if lesion == "none" or (lesion, kernel) == ("anisotropy", "isotropic"):
            claims += [
                experiment.at_least(
                    f"{case}: the groups are not told apart, p-value", NOT_PUBLISHED, test.pvalue, alpha
                ),
                experiment.at_most(f"{case}: references marked", NOT_PUBLISHED, int((test.pvalues <= alpha).sum()), 0),
            ]
        else:
            dice, strays = outcome.overlap(kernel, alpha)
            claims += [
                experiment.at_most(f"{case}: the groups differ, p-value", NOT_PUBLISHED, test.pvalue, alpha),
                experiment.at_least(f"{case}: the map overlaps the lesion, Dice", NOT_PUBLISHED, dice, 0.5),
                experiment.at_most(f"{case}: marks out of the lesion's reach", NOT_PUBLISHED, strays, 0),
                experiment.at_least(
                    f"{case}: share of subjects nearest to their group", NOT_PUBLISHED, test.accuracy, 0.9
                ),
            ]
    return claims


def false_alarms(*, cohorts: int, size: int, seed: int) -> dict[tuple[str, str], int]:
    """Count, for each kernel and each of `_ALARMS`, the cohorts of 5 + 5 subjects in which it goes off."""
    lesions, seeds = {"none": {}, "trace": {"trace": 1.3}}, [derive(seed, cohort) for cohort in range(cohorts)]

    def least_pvalues(cohort: dict[str, Outcome], kernel: str) -> list[float]:
        null, planted = cohort["none"].tests[kernel], cohort["trace"].tests[kernel]
        return [null.pvalue, null.pvalues.min(), planted.pvalues[cohort["trace"].steps_away >= 1].min(initial=1)]

    simulated = simulate(phantom(size), lesions, seeds, radius=size / 3)
    least = [[least_pvalues(cohort, kernel) for kernel in KERNELS] for cohort in simulated]
    counts = np.less_equal(least, _ALPHA).sum(axis=0).ravel().tolist()
    return dict(zip(itertools.product(KERNELS, _ALARMS), counts, strict=True))


def level_claims(counts: dict[tuple[str, str], int], cohorts: int) -> list[Claim]:
    """Return the claims that the rates of false alarms lie within the central 99.9% binomial limits."""
    low, high = binomial_limits(cohorts, _ALPHA)
    return [
        Experiment("mri: level").rate(
            f"{alarm}, {kernel} kernel: share of cohorts",
            count,
            cohorts,
            0 if alarm == _ALARMS[-1] else low,  # a true difference raises the bar for the rest of the map
            high,
        )
        for (kernel, alarm), count in counts.items()
    ]
