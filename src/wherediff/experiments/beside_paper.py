"""The default `compare` beside the procedure of Cazals and Lhéritier, each against the truth of the paper's data."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy.special import entr

from wherediff.comparison import compare
from wherediff.datasets.samples import Samples
from wherediff.discrepancy import jsd
from wherediff.experiments.claims import NOT_PUBLISHED, Claim, Experiment, over_seeds
from wherediff.experiments.paper import AGREEMENT, run_paper

#: `compare` reports a place where one sample is this many times as dense as the other.
_LEAST_FOLD = 1.5


class Answer(NamedTuple):
    """A divergence, each row's discrepancy, and each row's region or -1."""

    jsd: float
    discrepancy: np.ndarray
    regions: np.ndarray


@dataclass(frozen=True, eq=False)
class SideBySide:
    """One draw. The true regions are the rows at or above `compare`'s least fold change: 0 in x, 1 in y."""

    samples: Samples
    delta_max: float
    truth: Answer
    paper: Answer
    ours: Answer

    @classmethod
    def of(cls, model: str, settings: Mapping[str, Any], estimator: Mapping[str, Any], seed: int) -> SideBySide:
        samples, delta, clusters = run_paper(model, settings, estimator, seed)
        result, delta_max = compare(samples.x, samples.y, rng=seed), min(clusters)
        return cls(
            samples,
            delta_max,
            _truth(samples),
            Answer(jsd(delta, samples.in_y), delta, clusters[delta_max]),
            Answer(result.jsd, result.points["discrepancy"].to_numpy(), result.points["region"].to_numpy()),
        )

    def shown(self) -> dict[str, Any]:
        """Return what the figure needs, as plain values that can be stored."""
        answers = {name: getattr(self, name)._asdict() for name in ("truth", "paper", "ours")}
        return {"points": self.samples.points, "delta_max": self.delta_max, **answers}

    def claims(self, model: str) -> list[Claim]:
        """Each method's regions are set against what it sets out to find. A row counts if its side is right too."""
        experiment, truth, claims = Experiment(model, real=model == "digits"), self.truth, []
        targets = {"the paper's procedure": truth.discrepancy >= self.delta_max, "compare": truth.regions >= 0}
        for (name, target), answer in zip(targets.items(), (self.paper, self.ours), strict=True):
            found = answer.regions >= 0
            in_y = self.samples.in_y
            side = np.bincount(answer.regions + 1, in_y - in_y.mean())[answer.regions + 1] > 0
            f1 = float(2 * np.sum(found & target & (side == truth.regions)) / max(found.sum() + target.sum(), 1))
            claims += [
                experiment.within(
                    f"The JSD of {name}, over the true one", NOT_PUBLISHED, answer.jsd / truth.jsd, 0.8, 1.2
                ),
                experiment.at_least(f"The regions of {name} are the rows it seeks: F1", NOT_PUBLISHED, f1, AGREEMENT),
            ]
        errors = [np.abs(answer.discrepancy - truth.discrepancy).mean() for answer in (self.ours, self.paper)]
        text = "The mean error of compare's discrepancies, over that of the paper's"
        return [*claims, experiment.at_most(text, NOT_PUBLISHED, float(errors[0] / errors[1]), 1)]


def claims_of(model: str, draws: Sequence[SideBySide]) -> list[Claim]:
    return over_seeds(draw.claims(model) for draw in draws)


def _truth(samples: Samples) -> Answer:
    if "discrepancy" in samples.truth:
        discrepancy, divergence, side = (samples.truth[key] for key in ("discrepancy", "jsd", "denser_in_y"))
    else:  # no image is of two digits, so the samples differ just as their shares of the digits do
        digit = samples.truth["digit"]
        x, y = (np.bincount(digit[side], minlength=10) / side.sum() for side in (~samples.in_y, samples.in_y))
        discrepancy = _bits(y[digit] / (x + y)[digit])
        divergence, side = jsd(discrepancy, samples.in_y), (y > x)[digit]
    return Answer(divergence, discrepancy, np.where(discrepancy >= _bits(1 / (1 + _LEAST_FOLD)), side, -1))


def _bits(share: Any) -> Any:
    return 1 - (entr(share) + entr(1 - share)) / np.log(2)
