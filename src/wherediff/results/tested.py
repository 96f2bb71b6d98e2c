"""What the results with a p-value share: the verdict, and how it is put into words."""

from dataclasses import dataclass
from typing import Literal

import pandas as pd

from wherediff.results.base import Result

type Verdict = Literal["none", "columns", "diffuse", "localised"]


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Tested(Result):
    """A p-value, the least one that the design and the resamples allow, and the regions that differ.

    `left_out` has a kind ("column", "rows" or "subjects"), column, sample, count and reason.
    """

    pvalue: float
    smallest_pvalue: float
    regions: pd.DataFrame
    left_out: pd.DataFrame

    _UNITS = "independent units"

    @property
    def verdict(self) -> Verdict:
        """No difference was found, or no region stands out, or some do."""
        if self.pvalue > self.settings["alpha"]:
            return "none"
        return "localised" if len(self.regions) else "diffuse"

    @property
    def too_few(self) -> bool:
        """Whether the units or the permutations are too few for any p-value to reach alpha."""
        return bool(self.smallest_pvalue > self.settings["alpha"])

    @property
    def summary(self) -> str:
        """The verdict in plain words."""
        if self.verdict == "localised":
            return f"{self._difference()} in {len(self.regions)} region{'s' * (len(self.regions) > 1)}."
        if self.verdict == "diffuse":
            return f"{self._difference()}, but the difference is diffuse: no region stands out.{self._leads()}"
        if self.too_few:
            overlap = ", or the groups overlap too little in the covariates" if self.settings.get("adjust") else ""
            return (
                f"There are too few {self._UNITS}, or permutations, to tell{overlap}: the smallest p-value that this "
                f"design can reach is {self.smallest_pvalue:.2g}."
            )
        return f"No difference was found (p = {self.pvalue:.2g})."

    def _difference(self) -> str:
        """Say that there is one, and with which p-value."""
        raise NotImplementedError

    def _leads(self) -> str:
        """Say in which columns a diffuse difference shows, if that is known."""
        return ""
