"""What the results of `compare` and `compare_cohort` share: a test, and regions."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import pandas as pd

from wherediff.results.atlas import Atlas
from wherediff.results.base import Result
from wherediff.results.preview import Preview
from wherediff.results.rules import Rule
from wherediff.runtime import use_threads


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Located(Result):
    """A p-value, with the regions in which the two sides differ.

    Attributes
    ----------
    smallest_pvalue
        The least that the design and the number of permutations allow.
    left_out
        kind ("column", "separating" or "rows"), column, sample, count and reason.
    rules
        Each region's description, as conditions.
    preview
        The rows that the plots show.
    """

    pvalue: float
    smallest_pvalue: float
    regions: pd.DataFrame
    left_out: pd.DataFrame
    rules: list[Rule]
    preview: Preview
    atlas: Atlas

    @property
    def verdict(self) -> Literal["none", "diffuse", "localised"]:
        """No difference was found, or one with no region that stands out, or one with regions."""
        if self.pvalue > self.settings["alpha"]:
            return "none"
        return "localised" if len(self.regions) else "diffuse"

    @property
    def summary(self) -> str:
        """The verdict in plain words."""
        if self.verdict == "localised":
            return f"{self._difference()} in {len(self.regions)} region{'s' * (len(self.regions) > 1)}."
        if self.verdict == "diffuse":
            return f"{self._difference()}, but the difference is diffuse: no region stands out.{self._leads()}"
        text = f"No difference was found (p = {self.pvalue:.2g})."
        if self.smallest_pvalue > self.settings["alpha"]:
            text += f" None could be: the smallest p-value that this design can reach is {self.smallest_pvalue:.2g}."
        return text

    def assign(self, new_points: Any, *, threads: int | None = None) -> np.ndarray:
        """Return the region of each new row, or -1. Columns are matched by name, or else by position."""
        with use_threads(threads):
            return self.atlas.locate(self.atlas.values(new_points))

    def __repr__(self) -> str:
        notable = self.left_out[
            (self.left_out["kind"] != "rows") & ~self.left_out["reason"].isin(["constant", "empty"])
        ]
        notes = [f"Left out {row.column!r}: {row.reason}." for row in notable[:10].itertuples()]
        lines = [self.summary, *notes]
        if len(self.regions):
            columns = ["region", "enriched", "n_x", "n_y", "fold_change", "pvalue", "description"]
            lines.append(self.regions[columns].to_string(index=False, float_format="{:.3g}".format))
        return "\n".join(lines)

    def _difference(self) -> str:
        raise NotImplementedError

    def _leads(self) -> str:
        return ""
