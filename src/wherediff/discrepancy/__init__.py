"""The pointwise discrepancy of Cazals and Lhéritier, and the Jensen-Shannon divergence that it adds up to."""

from wherediff.discrepancy.divergence import discrepancy_of, jsd, jsd_shares, row_weights
from wherediff.discrepancy.estimator import estimate_discrepancy, estimate_posterior

__all__ = ["discrepancy_of", "estimate_discrepancy", "estimate_posterior", "jsd", "jsd_shares", "row_weights"]
