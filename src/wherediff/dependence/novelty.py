"""Values of a kind that the other sample never shows, for which its ordinary counts do not speak.

A temperature may wander a great deal, and yet never stick at one value or jump to -999.
"""

import numpy as np
import pandas as pd

from wherediff.dependence.placebos import Placebos
from wherediff.table.watch import FOLD


def far_rows(values: np.ndarray, measured: np.ndarray) -> np.ndarray:
    """Mark the rows beyond the `measured` ones by an empty stretch as wide as their range, or by three times it."""
    far, usual = np.zeros(len(values), bool), values[measured & ~np.isnan(values)]
    for sign in (-1, 1) if len(usual) else ():
        edge, span = np.max(sign * usual), np.ptp(usual)
        beyond = np.sort(np.append(sign * values[sign * values > edge], edge))
        far |= sign * values > beyond[:-1][np.diff(beyond) > span].min(initial=edge + 3 * span)
    return far


def pile_rows(values: np.ndarray, measured: np.ndarray) -> np.ndarray:
    """Mark the rows with the one value of which the `measured` rows are most short, if they have hardly any."""
    codes = pd.factorize(values, use_na_sentinel=False)[0]
    own, other = (np.bincount(codes[side], minlength=codes.max() + 1) / side.sum() for side in (~measured, measured))
    return (codes == np.argmax(np.sqrt(own) - np.sqrt(other))) & (own > FOLD * other)[codes]


def pile_excess(values: np.ndarray, pile: np.ndarray, placebos: Placebos) -> float:
    """Return the design effect, less 1, of the counts of single values, outside the rows of a pile."""
    codes = pd.factorize(values[placebos.rows], use_na_sentinel=False)[0]
    shares, others = np.bincount(codes) / len(codes), np.bincount(codes, pile[placebos.rows]) == 0
    powers = np.square(placebos.matrix.totals(codes, len(shares))).mean(axis=1)
    return max(float(powers @ others / (shares * (1 - shares) @ others + 1e-9)) - 1, 0)
