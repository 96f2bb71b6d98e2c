"""The columns, ranked by how clearly each differs."""

import numpy as np
import pandas as pd

from wherediff.permutations import FLOAT32_SLACK, pvalues
from wherediff.prepare.transform import Feature
from wherediff.regions.labels import Labels
from wherediff.scan import NO_EVIDENCE
from wherediff.scan.grid import MISSING
from wherediff.scan.neighbourhoods import INTERVAL
from wherediff.twosample.auto import Evidence


def ranked_features(features: tuple[Feature, ...], evidence: Evidence, labels: Labels) -> pd.DataFrame:
    """Return a row a column: feature, distance, higher_in, pvalue, partner and pair_pvalue."""
    scan, moments = evidence.scan, evidence.moments
    local = np.full(len(features), NO_EVIDENCE)
    for observed in scan.observed:
        if observed.view.kind == INTERVAL:
            local[observed.view.features] = scan.evidence(observed).max(initial=NO_EVIDENCE)
    smooth = np.maximum(moments.locations, moments.spreads)
    alone = 2 * np.minimum(
        pvalues(local, scan.best[INTERVAL], FLOAT32_SLACK), pvalues(smooth[:, 0], smooth.max(axis=0), FLOAT32_SLACK)
    )

    names = np.array([feature.column for feature in features], dtype=object)
    strongest, partner = np.zeros(len(features)), np.full(len(features), None, dtype=object)
    apart = names[moments.pairs[:, 0]] != names[moments.pairs[:, 1]]
    for pair in np.flatnonzero(apart)[np.argsort(moments.correlations[apart, 0])]:
        strongest[moments.pairs[pair]] = moments.correlations[pair, 0]
        partner[moments.pairs[pair]] = names[moments.pairs[pair][::-1]]
    paired = pvalues(strongest, moments.correlations[apart].max(axis=0, initial=0), FLOAT32_SLACK)

    contrast = labels.weight * np.where(labels.in_y, -1 / labels.rate, 1 / (1 - labels.rate)) / labels.weight.sum()
    gaps = np.array([np.bincount(bins, contrast, MISSING + 1)[:MISSING].cumsum() for bins in evidence.grid.bins.T])
    widest = gaps[np.arange(len(gaps)), np.abs(gaps).argmax(axis=1)]
    numeric = np.array([feature.kind == "number" for feature in features])
    table = pd.DataFrame(
        {
            "feature": names,
            "distance": np.abs(widest),
            "higher_in": pd.Series(np.where(widest > 0, "y", "x")).where(numeric),
            "pvalue": np.minimum(alone, 1),
            "partner": partner,
            "pair_pvalue": paired,
        }
    )
    # A text column has a feature for each level, and is as clear as its clearest.
    columns = table.sort_values("pair_pvalue", kind="stable").groupby("feature", as_index=False, sort=False)
    table = columns.agg(
        {"distance": "max", "higher_in": "first", "pvalue": "min", "partner": "first", "pair_pvalue": "min"}
    )
    clearest = np.minimum(table["pvalue"], 2 * table["pair_pvalue"])
    return table.iloc[np.lexsort((-table["distance"], clearest))].reset_index(drop=True)
