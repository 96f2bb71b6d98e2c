"""The result of `compare`."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from wherediff.results.located import Located

EVENT_COLUMNS = ["start", "end", "kind", "region", "feature", "description", "regions"]


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Comparison(Located):
    """Whether, how much, where and in which features two samples differ.

    Attributes
    ----------
    pvalue
        Of the hypothesis that x and y come from one distribution.
    jsd, jsd_interval
        A lower bound on the Jensen-Shannon divergence in bits, from 0 (alike) to 1 (disjoint), and its 95% interval.
        It is that of the rows, and so includes the `usual` differences.
    jsd_knn
        The k-nearest-neighbour estimate of Cazals and Lhéritier.
    n_x, n_y
        The rows that were compared. With more than two levels, on each side of the first region's contrast.
    sizes, shares
        The rows of each level; and a row a level and a column a region, with the share of its rows that lie there.
    regions
        A row a region, with the columns that docs/command.md lists.
    points
        A row an input row: sample, row, discrepancy (NaN if left out), log2_ratio and region (-1 for none).
    features
        A row a column, by what it explains: feature, jsd_bits, jsd_alone, distance, higher_in, pvalue, partner,
        pair_pvalue and design_effect.
    evidence
        The statistics that the p-value pools, each with its own unadjusted p-value.
    events
        With `every`, a row an incident, in order of time: start, end, kind, region (-1 for none), feature, description,
        and all its regions.
    diagram
        (m, 2) The persistence diagram of the discrepancy.
    preview_rows
        Which rows of `points` the preview holds.
    """

    jsd: float
    jsd_interval: tuple[float, float]
    jsd_knn: float
    n_x: int
    n_y: int
    sizes: dict[str, int]
    shares: pd.DataFrame
    points: pd.DataFrame
    features: pd.DataFrame
    evidence: pd.DataFrame
    diagram: np.ndarray
    preview_rows: np.ndarray
    events: pd.DataFrame = field(default_factory=lambda: pd.DataFrame(columns=EVENT_COLUMNS))

    def _difference(self) -> str:
        # A small population can be clear, yet too small for the bound to rise above 0.
        size = f"JSD {self.jsd:.2g} bits" if self.jsd > 0 else "JSD too small to measure"
        size += " with the usual differences" * (len(self.usual) > 0)
        if self.settings.get("trend"):
            return f"The rows follow a trend (p = {self.pvalue:.2g}, {size} between its halves)"
        groups = "samples" if len(self.sizes) == 2 else f"{len(self.sizes)} groups"
        return f"The {groups} differ (p = {self.pvalue:.2g}, {size})"

    def _largest_shares(self) -> np.ndarray:
        return self.shares.max().to_numpy()

    def _diffuse_shares(self) -> dict[str, float]:
        named = {*self.shifts.get("feature", ()), *(name for rule in self.rules for name in rule.columns)}
        alone = self.clear_features[self.clear_features["pvalue"] <= self.settings["alpha"]]
        return {row.feature: row.distance for row in alone.itertuples() if row.feature not in named}

    def _usual_places(self) -> str:
        return super()._usual_places() or f", most of all in {self.features['feature'].iloc[0]}"

    @property
    def clear_features(self) -> pd.DataFrame:
        """The rows of `features` that differ, alone or in their link with another column."""
        alpha, features = self.settings["alpha"], self.features
        return features[(features[["pvalue", "pair_pvalue"]].min(axis=1) <= alpha) & (self.pvalue <= alpha)]

    @property
    def leading_columns(self) -> list[str]:
        """Up to three columns that differ, and that explain at least a tenth as much as the first."""
        clear = self.clear_features
        return clear["feature"][~(clear["jsd_bits"] < clear["jsd_bits"].max() / 10)][:3].tolist()

    def _leads(self) -> str:
        leading = ", ".join(self.leading_columns)
        return f" It shows most in {leading}." if leading else " No one column shows it."
