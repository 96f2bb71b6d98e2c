"""A published statement beside what was measured, and the CSV file that holds such rows."""

import csv
from collections.abc import Iterable
from dataclasses import astuple, dataclass, fields
from pathlib import Path

from wherediff.store import StrPath, replacing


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
    """

    experiment: str
    claim: str
    published: str
    measured: str
    holds: bool


NOT_PUBLISHED = "not published"


def within(experiment: str, claim: str, published: object, measured: float, low: float, high: float) -> Claim:
    """Return the claim that a value lies in a closed range, which its text then states."""
    return _claim(experiment, f"{claim} ({low:g} to {high:g})", published, measured, low <= measured <= high)


def at_least(experiment: str, claim: str, published: object, measured: float, bound: float) -> Claim:
    """Return the claim that a value reaches a bound, which its text then states."""
    return _claim(experiment, f"{claim} (at least {bound:g})", published, measured, measured >= bound)


def at_most(experiment: str, claim: str, published: object, measured: float, bound: float) -> Claim:
    """Return the claim that a value stays under a bound, which its text then states."""
    return _claim(experiment, f"{claim} (at most {bound:g})", published, measured, measured <= bound)


def equal(experiment: str, claim: str, published: object, measured: object) -> Claim:
    """Return the claim that the published value came out exactly."""
    return _claim(experiment, claim, published, measured, measured == published)


def binomial_limits(runs: int, chance: float) -> tuple[float, float]:
    """Return the central 99.9% range of the share of `runs` in which something of that chance happens."""
    from scipy.stats import binom

    low, high = binom.interval(0.999, runs, chance)
    return float(low / runs), float(high / runs)


def _claim(experiment: str, claim: str, published: object, measured: object, holds: bool) -> Claim:
    shown = f"{measured:.4g}" if isinstance(measured, float) else str(measured)
    return Claim(experiment, claim, str(published), shown, bool(holds))


def write_claims(path: StrPath, claims: Iterable[Claim]) -> None:
    """Write a CSV file, whole or not at all."""
    with replacing(path) as scratch, scratch.open("w", newline="", encoding="utf-8") as file:
        table = csv.writer(file, lineterminator="\n")
        table.writerow(field.name for field in fields(Claim))
        table.writerows((*astuple(claim)[:-1], "true" if claim.holds else "false") for claim in claims)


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
