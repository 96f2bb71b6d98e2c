"""A published statement beside what was measured, and the CSV file that holds such rows."""

import csv
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import asdict, dataclass, fields, replace
from pathlib import Path
from statistics import median
from typing import Literal

from wherediff.experiments.rates import rate_interval
from wherediff.plumbing.scratch import replacing
from wherediff.store import StrPath

NOT_PUBLISHED = "not published"
#: The share of seeds on which a claim about a random event must come true: the customary power of a study.
USUALLY = 0.8


@dataclass(frozen=True)
class Claim:
    """One row of `results/claims.csv`.

    Attributes
    ----------
    claim
        The statement, with the bound that decides it. With `experiment`, it identifies the row from run to run,
        so it holds no measured value.
    published
        What the source says, or `NOT_PUBLISHED` for a check of our own.
    holds
        Computed from the results. A claim that fails stays in the table.
    source
        Who makes the claim: "paper", "talk" or "ours".
    data
        What it is checked on: "real", or "simulated" if any of the difference is.
    """

    experiment: str
    claim: str
    published: str
    measured: str
    holds: bool
    source: str
    data: str


@dataclass(frozen=True)
class Experiment:
    """Makes an experiment's claims. Each is its `source`'s, but for those that are `NOT_PUBLISHED`, which are ours."""

    name: str
    source: Literal["paper", "talk", "ours"] = "ours"
    real: bool = False

    def claim(self, claim: str, published: object, measured: object, holds: object) -> Claim:
        """Return a claim that the caller has decided."""
        shown = f"{measured:.4g}" if isinstance(measured, float) else str(measured)
        source = "ours" if published == NOT_PUBLISHED else self.source
        return Claim(self.name, claim, str(published), shown, bool(holds), source, "real" if self.real else "simulated")

    def within(self, claim: str, published: object, measured: float, low: float, high: float) -> Claim:
        """Return the claim that a value lies in a closed range, which its text then states."""
        return self.claim(f"{claim} ({low:g} to {high:g})", published, measured, low <= measured <= high)

    def at_least(self, claim: str, published: object, measured: float, bound: float) -> Claim:
        """Return the claim that a value reaches a bound, which its text then states."""
        return self.claim(f"{claim} (at least {bound:g})", published, measured, measured >= bound)

    def at_most(self, claim: str, published: object, measured: float, bound: float) -> Claim:
        """Return the claim that a value stays under a bound, which its text then states."""
        return self.claim(f"{claim} (at most {bound:g})", published, measured, measured <= bound)

    def rate(self, claim: str, hits: int, runs: int, low: float = 0, high: float = 1) -> Claim:
        """Return our claim that the share of `runs` with some event lies in a closed range."""
        bound = f"at most {high:g}" if low == 0 else f"at least {low:g}" if high == 1 else f"{low:g} to {high:g}"
        return self.claim(f"{claim} ({bound})", NOT_PUBLISHED, _rate(hits, runs, "runs"), low <= hits / runs <= high)

    def equal(self, claim: str, published: object, measured: object) -> Claim:
        """Return the claim that the published value came out exactly."""
        return self.claim(claim, published, measured, measured == published)


def over_seeds(runs: Iterable[Iterable[Claim]]) -> list[Claim]:
    """Return each claim that every run makes as a rate, which holds if it reaches `USUALLY`."""
    rates = []
    for same in zip(*runs, strict=True):
        held = sum(claim.holds for claim in same)
        measured = _rate(held, len(same), "seeds")
        with suppress(ValueError):  # not every measurement is one number
            values = [float(claim.measured) for claim in same]
            measured += f"; median {median(values):.3g}, range {min(values):.3g} to {max(values):.3g}"
        text = f"{same[0].claim}, on at least {USUALLY:.0%} of seeds"
        rates.append(replace(same[0], claim=text, measured=measured, holds=held / len(same) >= USUALLY))
    return rates


def _rate(hits: int, runs: int, noun: str) -> str:
    """Word a count of runs with Clopper and Pearson's 95% interval."""
    low, high = rate_interval(hits, runs)
    return f"{hits} of {runs} {noun} (95% interval {low:.0%} to {high:.0%})"


def binomial_limits(runs: int, chance: float) -> tuple[float, float]:
    """Return the central 99.9% range of the share of `runs` in which something of that chance happens."""
    from scipy.stats import binom

    low, high = binom.interval(0.999, runs, chance)
    return float(low / runs), float(high / runs)


def write_claims(path: StrPath, claims: Iterable[Claim]) -> None:
    """Write a CSV file, whole or not at all."""
    with replacing(path) as scratch, scratch.open("w", newline="", encoding="utf-8") as file:
        table = csv.writer(file, lineterminator="\n")
        table.writerow(field.name for field in fields(Claim))
        table.writerows((asdict(claim) | {"holds": str(claim.holds).lower()}).values() for claim in claims)


def read_claims(*paths: StrPath) -> list[Claim]:
    """Return the claims of the files that `write_claims` wrote, in order."""
    claims = []
    for path in paths:
        with Path(path).open(newline="", encoding="utf-8") as file:
            claims += [Claim(holds=row.pop("holds") == "true", **row) for row in csv.DictReader(file)]
    return claims


def lost_claims(before: Iterable[Claim], now: Iterable[Claim]) -> list[str]:
    """Describe each claim that held before, and now fails or is no longer checked."""
    current = {(claim.experiment, claim.claim): claim for claim in now}
    lost = []
    for old in before:
        new = current.get((old.experiment, old.claim))
        if old.holds and not (new and new.holds):
            change = f"fails with {new.measured}" if new else "is no longer checked"
            lost.append(f"{old.experiment}: {old.claim}: held with {old.measured}, and {change}")
    return lost
