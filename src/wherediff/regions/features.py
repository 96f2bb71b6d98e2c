"""The columns, ranked by what they explain of the divergence."""

import numpy as np
import pandas as pd

from wherediff.design.permutations import FLOAT32_SLACK, pvalues
from wherediff.field import Field
from wherediff.field.labels import Labels
from wherediff.regions.crosstabs import Crosstabs
from wherediff.significance import Test
from wherediff.significance.scan import NO_SCORE
from wherediff.space import Space
from wherediff.space.neighbourhoods import INTERVAL


def ranked_features(space: Space, test: Test, field: Field) -> pd.DataFrame:
    """Return a row a column: feature, jsd_bits, jsd_alone, distance, higher_in, pvalue, partner and pair_pvalue.

    Of several contrasts, a column is shown in the leading one in which it explains most.
    """
    tables = [_in_contrast(space, test, field, contrast)[~space.covariates] for contrast in field.leading]
    table = pd.concat(tables).sort_values(["jsd_bits", "distance"], ascending=False, kind="stable")
    return table.drop_duplicates("feature", ignore_index=True)


def _in_contrast(space: Space, test: Test, field: Field, contrast: int) -> pd.DataFrame:
    scan, moments, labels = test.scans[contrast], test.moments(contrast), field.labels[contrast]
    names, crosstabs = np.array(space.transform.columns, dtype=object), Crosstabs.of(space, labels)
    best: dict[tuple[int, ...], float] = {}
    for observed in scan.observed:
        features = observed.view.features
        best[features] = max(observed.score.max(initial=NO_SCORE), best.get(features, NO_SCORE))
    local = np.array([best.get((feature,), NO_SCORE) for feature in range(len(names))])
    smooth = np.maximum(moments.locations, moments.spreads)
    alone = 2 * np.minimum(
        pvalues(local, scan.best[INTERVAL], FLOAT32_SLACK), pvalues(smooth[:, 0], smooth.max(axis=0), FLOAT32_SLACK)
    )

    # A column's partner is the one whose correlation with it changed most, unless a table shows more.
    strongest, partner = np.zeros(len(names)), np.full(len(names), None, dtype=object)
    for pair in np.argsort(moments.correlations[:, 0]):
        strongest[moments.pairs[pair]] = moments.correlations[pair, 0]
        partner[moments.pairs[pair]] = names[moments.pairs[pair][::-1]]
    paired = pvalues(strongest, moments.correlations.max(axis=0, initial=0), FLOAT32_SLACK)
    bits = crosstabs.alone.copy()
    for table in reversed(crosstabs.pairs):
        both = list(table.view.features)
        bits[both], partner[both] = table.bits - crosstabs.alone[both[::-1]], names[both[::-1]]
        paired[both] = scan.pvalues(best[table.view.features])

    gaps = np.array([_widest_gap(space, labels, feature) for feature in range(len(names))])
    return pd.DataFrame(
        {
            "feature": names,
            "jsd_bits": bits,
            "jsd_alone": crosstabs.alone,
            "distance": np.abs(gaps),
            "higher_in": pd.Series(np.where(gaps > 0, "y", "x")).where(space.grid.ordered),
            "pvalue": np.minimum(alone, 1),
            "partner": partner,
            "pair_pvalue": paired,
        }
    )


def _widest_gap(space: Space, labels: Labels, feature: int) -> float:
    """Return x's share less y's where they differ most: below a value of a number, or in a level."""
    counts = labels.counts(space.grid.bins[:, feature], space.grid.sizes[feature] + 1)
    gaps = np.subtract(*counts / counts.sum(axis=1, keepdims=True))
    gaps = gaps[:-1].cumsum() if space.grid.ordered[feature] else gaps
    return float(gaps[np.abs(gaps).argmax()])
