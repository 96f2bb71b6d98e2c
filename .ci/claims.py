"""Exit with status 1 if a claim that held in the first table does not hold in the second."""

import sys

from wherediff.experiments.claims import lost_claims, read_claims

before, now = map(read_claims, sys.argv[1:])
if lost := lost_claims(before, now):
    sys.exit("\n".join([*lost, f"If that is intended, copy {sys.argv[2]} over {sys.argv[1]}."]))
print(f"All {sum(claim.holds for claim in before)} claims that held still hold.")
