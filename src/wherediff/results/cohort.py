"""The result of `compare_cohort`."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from wherediff.plumbing import display
from wherediff.results.located import Located


@dataclass(frozen=True, eq=False)
class KernelView:
    """The cohort as one kernel sees it.

    Attributes
    ----------
    statistic, pvalue
        The mean over references of the squared difference between the groups, and its p-value by itself.
    accuracy
        The share of subjects whose nearest other subject is of their group.
    distances, embedding
        (subjects, subjects) and (subjects, 2). Neither uses the groups.
    witness
        At each row of the result's preview: positive where x is denser, negative where y is.
    """

    statistic: float
    pvalue: float
    accuracy: float
    distances: np.ndarray
    embedding: np.ndarray
    witness: np.ndarray


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class CohortComparison(Located):
    """Whether and where groups of subjects differ.

    Attributes
    ----------
    pvalue
        Of the hypothesis that a subject's group says nothing of its rows. It pools the anisotropic kernel with the
        best neighbourhood, marker and type.
    exhaustive
        Whether every split of the subjects was tried.
    subjects
        A row a file or sample: subject, group, sample ("x" or "y", or a level), individual, pair, stratum, n_rows.
    regions
        A row a region, with the columns that docs/cohorts.md lists. Shares are means over subjects, and the fold
        change is their ratio.
    usual
        The few places where the rows differ most, but by no more than the subjects do among themselves.
    shares
        Each subject's share of its rows in each region.
    kernels
        "anisotropic" and "isotropic".
    features
        A row a marker, the clearest first: feature, level, shift, shift_low, shift_high, shift_sd and pvalue. The
        shift is that of the subjects' means, or of their shares of a category's clearest level.
    abundance, state
        With `within`, one family of tests. A row a type, with its fold_change and pvalue; and a row for each type and
        marker, as in `features`.
    type_shares
        With `within`, each subject's share of its rows in each type.
    signatures
        Each region in the leading markers: region, feature, level, mean, mean_elsewhere and shift_sd.
    points
        From one table or an AnnData, a row a cell under the input's index: region, and log2_ratio, which is positive
        where y is denser. With several groups, y is the cell's `side_y`. Otherwise None.
    preview_log2_ratio
        That ratio at each row of the preview, in the first region's contrast. Without `points` it is empty.
    """

    exhaustive: bool
    subjects: pd.DataFrame
    shares: pd.DataFrame
    kernels: dict[str, KernelView]
    features: pd.DataFrame
    abundance: pd.DataFrame
    state: pd.DataFrame
    type_shares: pd.DataFrame
    signatures: pd.DataFrame
    points: pd.DataFrame | None = None
    preview_log2_ratio: np.ndarray = field(default_factory=lambda: np.zeros(0))

    @property
    def distances(self) -> np.ndarray:
        """(subjects, subjects) under the anisotropic kernel."""
        return self.kernels["anisotropic"].distances

    @property
    def embedding(self) -> np.ndarray:
        """(subjects, 2) The spectral embedding of `distances`."""
        return self.kernels["anisotropic"].embedding

    @property
    def individuals(self) -> pd.Series:
        """For each row of `subjects`, its pair or else its subject: what is independent of the others."""
        subjects = self.subjects[["pair", "individual", "subject"]]
        return subjects[subjects.notna().all().idxmax()]

    def group_means(self, shares: pd.Series) -> pd.Series:
        """Average shares, one for each row of `subjects`, over each group. An individual's files are pooled first."""
        subjects = self.subjects.assign(hits=shares.to_numpy() * self.subjects["n_rows"])
        units = subjects.groupby(["sample", "group", self.individuals.rename("unit")])[["hits", "n_rows"]].sum()
        return (units["hits"] / units["n_rows"]).groupby("sample").mean()

    def figures(self) -> dict[str, str]:
        """Return each figure of the report as SVG text, by name."""
        return display.backend.figures(self)

    @property
    def levels(self) -> tuple[str, ...]:
        """The groups in order: of two, x and then y."""
        return tuple(map(str, self.settings["levels"]))

    def clear(self, table: pd.DataFrame) -> pd.DataFrame:
        """Return the significant rows of `features`, `abundance` or `state`."""
        return table[table["pvalue"] <= self.settings["alpha"]] if len(table) else table

    @property
    def _has_fixed_scale(self) -> bool:
        return True

    def _usual_places(self) -> str:
        words = "".join(self.usual["markers"][:1])
        return super()._usual_places() or f", most of all in those with {words}" * bool(words)

    def _leads(self) -> str:
        names = [*self.clear(self.features).get("feature", ()), *self.clear(self.abundance).get("type", ())][:5]
        return f" It shows in {', '.join(map(repr, names))}." if names else ""

    def _difference(self) -> str:
        start = "The subjects follow a trend" if self.settings.get("trend") else "The groups differ"
        return f"{start} (p = {self.pvalue:.2g})"
