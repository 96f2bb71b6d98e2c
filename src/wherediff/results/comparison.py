"""The outcome of `compare`."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import pandas as pd

from wherediff.results.atlas import Atlas
from wherediff.results.base import Result
from wherediff.results.preview import Preview
from wherediff.results.rules import Rule
from wherediff.runtime import use_threads
from wherediff.store import storable


@storable
@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Comparison(Result):
    """Whether, how much, where and in which features two samples differ.

    Attributes
    ----------
    pvalue
        Of the hypothesis that x and y come from one distribution.
    smallest_pvalue
        The least that the design and the number of permutations allow.
    jsd, jsd_interval
        A lower bound on the Jensen-Shannon divergence in bits, from 0 (alike) to 1 (disjoint), and its 95% interval.
    jsd_knn
        The k-nearest-neighbour estimate of Cazals and Lhéritier.
    n_x, n_y
        The rows that were compared.
    regions
        A row a region, strongest first: region, enriched, n_x, n_y, fold_change, adjusted_fold_change, jsd_bits,
        jsd_share, pvalue, description, precision, recall, peak, birth, death.
    points
        A row an input row, x then y: sample, row, discrepancy (NaN if left out), region (-1 for none).
    features
        A row a column, clearest first: feature, distance, higher_in, pvalue, partner, pair_pvalue.
    evidence
        The statistics that the p-value pools, each with its own unadjusted p-value.
    left_out
        kind ("column", "separating" or "rows"), column, sample, count and reason.
    rules
        Each region's description, as conditions.
    diagram
        (m, 2) The persistence diagram of the discrepancy.
    preview, preview_rows
        What the plots show, and which rows of `points` those are.
    """

    pvalue: float
    smallest_pvalue: float
    jsd: float
    jsd_interval: tuple[float, float]
    jsd_knn: float
    n_x: int
    n_y: int
    regions: pd.DataFrame
    points: pd.DataFrame
    features: pd.DataFrame
    evidence: pd.DataFrame
    left_out: pd.DataFrame
    rules: list[Rule]
    diagram: np.ndarray
    preview: Preview
    preview_rows: np.ndarray
    atlas: Atlas

    @property
    def verdict(self) -> Literal["none", "diffuse", "localised"]:
        """No difference was found, or one with no region that stands out, or one with regions."""
        return "none" if self.pvalue > self.settings["alpha"] else "localised" if len(self.regions) else "diffuse"

    @property
    def summary(self) -> str:
        """The verdict in plain words."""
        if self.verdict == "none":
            text = f"No difference was found (p = {self.pvalue:.2g})."
            if self.smallest_pvalue > self.settings["alpha"]:
                text += (
                    f" None could be: the smallest p-value that this design can reach is {self.smallest_pvalue:.2g}."
                )
            return text
        text = f"The samples differ (p = {self.pvalue:.2g}, JSD {self.jsd:.2g} bits)"
        if self.verdict == "localised":
            return f"{text} in {len(self.regions)} region{'s' * (len(self.regions) > 1)}."
        clear = self.features[self.features[["pvalue", "pair_pvalue"]].min(axis=1) <= self.settings["alpha"]]
        leading = f"It shows most in {', '.join(clear['feature'][:3])}." if len(clear) else "No one column shows it."
        return f"{text}, but the difference is diffuse: no region stands out. {leading}"

    def assign(self, new_points: Any, *, threads: int | None = None) -> np.ndarray:
        """Return the region of each new row, or -1. Columns are matched by name, or else by position."""
        with use_threads(threads):
            return self.atlas.assign(new_points)

    def __repr__(self) -> str:
        columns = ["region", "enriched", "n_x", "n_y", "fold_change", "pvalue", "description"]
        table = self.regions[columns].to_string(index=False, float_format="{:.3g}".format)
        separating = self.left_out[self.left_out["kind"] == "separating"]
        notes = [f"Column {row.column!r} is {row.reason}, and was left out." for row in separating.itertuples()]
        return "\n".join([self.summary, *notes, *[table] * bool(len(self.regions))])
