"""The settings that every analysis shares, checked once."""

import math
from dataclasses import asdict, dataclass
from typing import Any

from wherediff.plumbing.checks import as_choice, as_count, as_level
from wherediff.seeds import Rng, as_seed

SCALES = ("robust", "none")
MAX_RESAMPLES = 1_000_000


@dataclass(frozen=True)
class Settings:
    alpha: float
    scale: str
    n_resamples: int
    seed: int

    @classmethod
    def of(
        cls, *, alpha: float = 0.05, scale: str = "robust", n_resamples: int | None = None, rng: Rng = 0
    ) -> Settings:
        """By default there are 999 resamples, or enough for a p-value of a fifth of alpha."""
        alpha = as_level(alpha)
        if n_resamples is None:
            n_resamples = min(max(999, math.ceil(5 / alpha) - 1), MAX_RESAMPLES)
        n_resamples = as_count(n_resamples, "n_resamples", most=MAX_RESAMPLES)
        return cls(alpha, as_choice(scale, "scale", SCALES), n_resamples, as_seed(rng))

    def as_dict(self) -> dict[str, Any]:
        return asdict(self)
