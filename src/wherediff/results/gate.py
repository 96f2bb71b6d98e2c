"""A drift check: whether a result passes, and why not."""

from numbers import Real
from typing import NamedTuple

from wherediff.plumbing.checks import InputError


class DriftCheck(NamedTuple):
    """The limits that were set, and a sentence for each way in which the result fails."""

    fail_above: float | None
    fail_share: float | None
    passed: bool
    reasons: list[str]


def check_limits(fail_above: object, fail_share: object) -> None:
    """Refuse a limit that no result can reach, which would make a check that cannot fail."""
    if fail_above is not None and not (isinstance(fail_above, Real) and 0 <= float(fail_above) < 1):
        raise InputError(f"fail_above must be a number of bits from 0 to below 1, not {fail_above!r}")
    if fail_share is not None and not (isinstance(fail_share, Real) and 0 <= float(fail_share) <= 1):
        raise InputError(f"fail_share must be a share from 0 to 1, such as 0.01 for 1%, not {fail_share!r}")
