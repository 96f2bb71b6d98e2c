import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from wherediff.experiments.claims import Claim, at_least, at_most, equal, read_claims, within, write_claims


def test_bounds_are_closed_and_nan_never_holds():
    values = [0.0, 1.0, 2.0, 3.0, np.nan]
    assert [within("e", "c", "p", value, 1, 2).holds for value in values] == [False, True, True, False, False]
    assert [at_least("e", "c", "p", value, 2).holds for value in values] == [False, False, True, True, False]
    assert [at_most("e", "c", "p", value, 1).holds for value in values] == [True, True, False, False, False]


def test_claims_come_back_from_their_file(tmp_path):
    claims = [equal("Lhéritier", 'a "count",\nof clusters', 5, np.int64(6)), at_most("e", "p", 0.01, 1 / 3000, 0.01)]
    write_claims(tmp_path / "claims.csv", claims)
    assert read_claims(tmp_path / "claims.csv") == claims
    assert claims[1] == Claim("e", "p (at most 0.01)", "0.01", "0.0003333", True)
    assert (tmp_path / "claims.csv").read_text().startswith("experiment,claim,published,measured,holds\n")


@pytest.mark.parametrize(
    ("now", "message"),
    [
        ({"held": 1, "failed": 3, "new": 3}, None),
        ({"held": 3, "failed": 1}, "e: held (at most 2): held with 1, and fails with 3"),
        ({"failed": 1}, "e: held (at most 2): held with 1, and is no longer checked"),
    ],
)
def test_the_check_fails_only_on_a_claim_that_held(tmp_path, now, message):
    for name, values in (("before.csv", {"held": 1, "failed": 3}), ("now.csv", now)):
        write_claims(tmp_path / name, [at_most("e", claim, "p", value, 2) for claim, value in values.items()])
    command = [sys.executable, Path(__file__).parents[2] / ".ci/claims.py", "before.csv", "now.csv"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert (done.returncode, done.stderr.partition("\n")[0]) == ((1, message) if message else (0, ""))
