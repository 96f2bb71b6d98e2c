"""Random streams that come from names, not from order, so that adding a step moves no other number."""

import hashlib

import numpy as np

from wherediff.plumbing.checks import as_count

type Rng = int | np.random.Generator | None


def as_seed(rng: Rng) -> int:
    """Return the integer that stands for `rng` in results and files. None draws a fresh one."""
    if rng is None or isinstance(rng, np.random.Generator):
        return int(np.random.default_rng(rng).integers(2**63))
    return as_count(rng, "rng", least=0)


def derive(seed: int, *names: object) -> int:
    """Return the seed of the step that `names` identify."""
    text = "\x1f".join(map(str, (seed, *names)))
    return int.from_bytes(hashlib.sha256(text.encode()).digest()[:8]) >> 1


def stream(rng: Rng, *names: object) -> np.random.Generator:
    """Return the generator of the step that `names` identify."""
    return np.random.default_rng(derive(as_seed(rng), *names))
