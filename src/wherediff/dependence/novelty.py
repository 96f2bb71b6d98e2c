"""Values of a kind that the other sample never shows, for which its ordinary counts do not speak.

A temperature may wander a great deal, and yet never stick at one value or jump to -999.
"""

import numpy as np
import pandas as pd

from wherediff.dependence.placebos import Placebos


def far_rows(values: np.ndarray, measured: np.ndarray) -> np.ndarray:
    """Mark the rows that lie beyond an empty stretch of the scale, which is wider than all the `measured` rows span."""
    far, usual = np.zeros(len(values), bool), values[measured & ~np.isnan(values)]
    for sign in (-1, 1) if len(usual) else ():
        edge = np.max(sign * usual)
        beyond = np.sort(np.append(sign * values[sign * values > edge], edge))
        if (wide := np.diff(beyond) > np.ptp(usual)).any():
            far |= sign * values > beyond[wide.argmax()]
    return far


def pile_rows(values: np.ndarray, measured: np.ndarray) -> np.ndarray:
    """Mark the rows with the one value of which the `measured` rows are most short."""
    codes = pd.factorize(values, use_na_sentinel=False)[0]
    own, other = (np.bincount(codes[side], minlength=codes.max() + 1) / side.sum() for side in (~measured, measured))
    return codes == np.argmax(np.sqrt(own) - np.sqrt(other))


def pile_excess(values: np.ndarray, placebos: Placebos) -> float:
    """Return the design effect, less 1, of the counts of single values."""
    codes = pd.factorize(values[placebos.rows], use_na_sentinel=False)[0]
    shares = np.bincount(codes) / len(codes)
    powers = np.square(placebos.matrix.totals(codes, len(shares))).mean(axis=1)
    return max(float(powers.sum() / (shares @ (1 - shares) + 1e-9)) - 1, 0)
