"""The changed pixels of a registered pair, as a two-sample problem.

An unchanged pixel's two dates belong together, whatever the light or the season did to them. A changed pixel looks like
two dates from unrelated places. So the samples are pairs that belong together and pairs that are shuffled apart, and
the paper's nearest-neighbour posterior tells them apart. It works on each date's residual from the other, since on the
values themselves common ground would look shuffled merely for being common.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy import ndimage, special

from wherediff.discrepancy.votes import vote
from wherediff.images.noise import without_noise
from wherediff.images.registration import find_offset
from wherediff.neighbours import distinct_rows, search
from wherediff.plumbing.runtime import in_parallel, pieces, progress
from wherediff.seeds import stream

#: How many pixels everything is learned from, so that time grows in step with the image.
_SAMPLE = 12_000
#: The most of them that are set aside as possibly changed, which is also the prior probability of change.
_TRIMMED = 0.25
_TRIMMING_ROUNDS = 3
#: Neighbours in the regression of one date on the other, and in the posterior.
_REGRESSION_K, _POSTERIOR_K = 15, 30
#: A residual below this many standard deviations of a band is no change, but rounding or compression.
_NEGLIGIBLE = 0.15
#: The standard deviation, in pixels, over which log odds are averaged. It keeps a road that is one pixel wide.
_SMOOTHING = 0.7
_VALUES_AT_ONCE = 1_000_000


@dataclass(frozen=True)
class _Regression:
    """One date's bands from the other's: a gain for each band, plus the median residual of the nearest pixels."""

    known: np.ndarray
    gains: np.ndarray
    residuals: np.ndarray

    @classmethod
    def fit(cls, given: np.ndarray, wanted: np.ndarray) -> _Regression:
        """Fit the gains by least squares. They predict the kinds of pixel that are too rare to have neighbours."""
        centred = given - given.mean(axis=0)
        ridge = 1e-9 * len(given)  # a band that is flat here keeps a gain of 1
        gains = (np.sum(centred * wanted, axis=0) + ridge) / (np.sum(centred**2, axis=0) + ridge)
        return cls(given, gains, wanted - gains * given)

    def predict(self, given: np.ndarray) -> np.ndarray:
        k, (first, inverse) = min(_REGRESSION_K, len(self.known)), distinct_rows(given)
        nearest = search(self.known, given[first], k)[0]
        # Sorting short rows is several times quicker than np.median's selection.
        medians = [np.sort(band[nearest])[:, (k - 1) // 2 : k // 2 + 1].mean(axis=1) for band in self.residuals.T]
        return self.gains * given + np.column_stack(medians)[inverse]


class _Relation:
    """How the two dates go together, learned from (n, bands) pixels that are taken to be unchanged."""

    def __init__(self, before: np.ndarray, after: np.ndarray) -> None:
        self._regressions = _Regression.fit(before, after), _Regression.fit(after, before)
        self._whitenings = [_whitening(residuals) for residuals in self._raw_residuals(before, after)]

    def _raw_residuals(self, before: np.ndarray, after: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        forward, backward = self._regressions
        return after - forward.predict(before), before - backward.predict(after)

    def residuals(self, before: np.ndarray, after: np.ndarray) -> np.ndarray:
        """Return (n, 2 bands) whitened residuals. A new kind of ground shows forward in time, a lost one backward."""
        raw = self._raw_residuals(before, after)
        return np.hstack([residuals @ whitening for residuals, whitening in zip(raw, self._whitenings, strict=True)])


def _whitening(residuals: np.ndarray) -> np.ndarray:
    variances, axes = np.linalg.eigh(residuals.T @ residuals / len(residuals))
    return axes / np.sqrt(variances + _NEGLIGIBLE**2)


def find_change(a: np.ndarray, b: np.ndarray, seed: int) -> np.ndarray | None:
    """Return the change at each pixel of `a`, or None unless two (rows, columns, bands) images are registered.

    Masked pixels are missing. A pair that is a pixel apart is moved together first.
    """
    if a.shape != b.shape:
        return None
    in_a, in_b = (np.asarray(~np.ma.getmaskarray(image).any(axis=2)) for image in (a, b))
    a, b = np.asarray(a), np.asarray(b)
    offset = find_offset(a, b, in_a & in_b, stream(seed, "registration"))
    if offset is None:
        return None
    if any(offset):
        moved = np.ix_(*(np.clip(np.arange(n) + step, 0, n - 1) for n, step in zip(in_a.shape, offset, strict=True)))
        b, in_b = b[moved], in_b[moved]
    return _change_map(a, b, in_a & in_b, stream(seed, "change"))


def _change_map(a: np.ndarray, b: np.ndarray, valid: np.ndarray, generator: np.random.Generator) -> np.ndarray:
    """Return (rows, columns) scores from 0 to 1 for two (rows, columns, bands) images, NaN where not `valid`."""
    places = np.flatnonzero(valid)
    sample = generator.choice(places, min(len(places), _SAMPLE), replace=False)
    first, second = (_standardiser(image, sample) for image in (a, b))
    around = _neighbourhoods(sample, valid)
    distinct, position = np.unique(around, return_inverse=True)

    kept = sample
    for _ in range(_TRIMMING_ROUNDS):
        relation = _Relation(first(kept), second(kept))
        lengths = np.linalg.norm(relation.residuals(first(distinct), second(distinct)), axis=1)
        # The misfit is averaged over 3 x 3 pixels, so that trimming removes changed areas and not single pixels' noise.
        misfit = lengths[position].mean(axis=1)
        ordinary = np.sqrt(2 * a.shape[2])  # one standard deviation in each of the residuals
        kept = sample[misfit <= max(np.quantile(misfit, 1 - _TRIMMED), ordinary)]

    together = relation.residuals(first(kept), second(kept))
    apart = relation.residuals(first(generator.choice(places, len(kept))), second(generator.choice(places, len(kept))))
    log_odds, misfits = np.zeros((2, *valid.shape), np.float32)
    batches = pieces(len(places), _VALUES_AT_ONCE // a.shape[2])

    def score(turn: int) -> None:
        progress.info("Looking for changed places, batch %d of %d", turn + 1, len(batches))
        pixels = places[batches[turn]]
        residuals = relation.residuals(first(pixels), second(pixels))
        log_odds.flat[pixels] = _log_odds(together, apart, residuals)
        misfits.flat[pixels] = np.linalg.norm(residuals, axis=1)

    in_parallel(score, range(len(batches)))
    total, weight = (ndimage.gaussian_filter(each, _SMOOTHING) for each in (log_odds, valid.astype(np.float32)))
    mean = np.divide(total, weight, out=np.full_like(total, np.nan), where=valid)
    return without_noise(special.expit(mean + np.float32(special.logit(_TRIMMED))), misfits)


def _standardiser(image: np.ndarray, sample: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
    """Return a function from flat pixel indices to their standardised bands."""

    def values(pixels: np.ndarray, centre: np.ndarray | float = 0, scale: np.ndarray | float = 1) -> np.ndarray:
        return (image[np.divmod(pixels, image.shape[1])].astype(np.float64) - centre) / scale

    spread = values(sample).std(axis=0)
    return partial(values, centre=values(sample).mean(axis=0), scale=np.where(spread > 0, spread, 1))


def _neighbourhoods(pixels: np.ndarray, valid: np.ndarray) -> np.ndarray:
    """Return the (n, 9) flat indices around each pixel. The pixel itself stands in for a missing one."""
    steps = np.mgrid[-1:2, -1:2].reshape(2, 1, 9)
    centres = np.array(np.divmod(pixels, valid.shape[1]))[..., None]
    around = np.ravel_multi_index(tuple(centres + steps), valid.shape, mode="clip")
    return np.where(valid.flat[around], around, pixels[:, None])


def _log_odds(together: np.ndarray, apart: np.ndarray, queries: np.ndarray) -> np.ndarray:
    """Return the log odds that each query is a shuffled pair, with half a vote added to each side to keep it finite."""
    points = np.concatenate([together, apart, queries])
    voting = np.arange(len(points)) < len(together) + len(apart)
    k = min(_POSTERIOR_K, len(together))
    share = vote(points, len(together), voting[None], np.array([k]))[0, ~voting]
    return special.logit((k * share + 0.5) / (k + 1))
