"""What the results of `compare` and `compare_cohort` share: a test, and regions."""

import os
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from wherediff.plumbing import display
from wherediff.plumbing.checks import InputError, as_count
from wherediff.plumbing.runtime import use_threads
from wherediff.results.atlas import Atlas
from wherediff.results.gate import DriftCheck, check_limits
from wherediff.results.placing import check_scale, is_source, read_alike
from wherediff.results.preview import Preview
from wherediff.results.rules import Rule
from wherediff.results.tested import Tested, Verdict
from wherediff.table.changes import Change, changes_in, changes_table
from wherediff.table.frames import NO_COLUMN

_MOST_LINES = 10


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Located(Tested):
    """A p-value, with the regions in which the two sides differ.

    Attributes
    ----------
    column_changes
        column, kind and detail of each column that changed as a whole, and of new gaps in a key, repeated rows and
        holes in time. The p-value is of the compared columns.
    usual
        Where the rows differ, but by no more than their units do among themselves. It has the columns of `regions`.
    rows_pvalue
        The p-value if the rows were independent. It says whether they differ, and `pvalue` whether that is unusual.
    rules
        Each region's description, as conditions.
    shifts
        The columns that have moved, in nearly all rows or within a segment: feature, shift (y's median less x's),
        shift_sd (the same in standard deviations of a normal law), pvalue, description, and where (a query for the
        segment, or "").
    makeup
        Each region in the `describe` columns: region, column, level, share and share_elsewhere; or, of a number, median
        and median_elsewhere.
    preview
        The rows that the plots show.
    """

    column_changes: pd.DataFrame = field(default_factory=changes_table)
    usual: pd.DataFrame = field(default_factory=pd.DataFrame)
    rows_pvalue: float = np.nan
    rules: list[Rule]
    preview: Preview
    atlas: Atlas
    shifts: pd.DataFrame = field(default_factory=pd.DataFrame)
    makeup: pd.DataFrame = field(default_factory=pd.DataFrame)
    example_rows: pd.DataFrame = field(default_factory=lambda: pd.DataFrame({"region": np.zeros(0, int)}))

    @property
    def verdict(self) -> Verdict:
        """No difference was found, or only whole columns changed, or no region stands out, or some do."""
        return "columns" if super().verdict == "none" and len(self.column_changes) else super().verdict

    @property
    def is_usual(self) -> bool:
        """Whether the rows differ, but only as their units do."""
        return bool(self.rows_pvalue <= self.settings["alpha"] < self.pvalue)

    @property
    def usual_summary(self) -> str:
        """What differs among the rows without being a finding, and why it is none; or "" if nothing does."""
        if not self.is_usual and self.usual.empty:
            return ""
        units, also = self.settings["units"], "" if self.is_usual else " also"
        start = f"The {self.settings.get('noun', 'row')}s{also} differ{self._usual_places()}, but"
        if self.too_few:
            return f"{start} there are too few {units} to tell whether they differ as much among themselves."
        return f"{start} the {units} differ as much among themselves, so that does not count as a change."

    def _usual_places(self) -> str:
        rules = [row.description for row in self.usual.itertuples() if pd.notna(row.precision)]
        return f", most of all where {rules[0]}" if rules else ""

    @property
    def summary(self) -> str:
        """The verdict in plain words, after any columns that changed."""
        finding = f"{super().summary} {self.usual_summary}".strip()
        if self.is_usual and not self.too_few:
            finding = f"{self.usual_summary[:-1]} (p = {self.pvalue:.2g})."
        if self.column_changes.empty:
            return finding
        whole, faults = self.changes()
        lines = [fault.sentence for fault in faults[:_MOST_LINES]]
        if count := len(whole):
            changes = "; ".join(f"{change.column!r} is {change.detail}" for change in whole[:_MOST_LINES])
            more = f"; and {count - _MOST_LINES:,} more" * (count > _MOST_LINES)
            lines.insert(0, f"{count:,} column{'s' * (count > 1)} changed: {changes}{more}.")
        compared = self.atlas.transform.columns
        if compared == [NO_COLUMN]:
            finding = "No other column could be compared."
        elif not any(change.column in compared for change in whole):
            finding = f"In the {'other' if whole else 'compared'} columns, {finding[0].lower()}{finding[1:]}"
        return " ".join([*lines, finding])

    def changes(self) -> tuple[list[Change], list[Change]]:
        """Return `column_changes` in two: columns that changed as a whole, and faults of some rows."""
        table = self.column_changes
        is_fault = table["kind"].isin(["gaps", "copies", "hole"])
        return changes_in(table[~is_fault]), changes_in(table[is_fault])

    def assign(self, new_points: Any, *, threads: int | None = None) -> np.ndarray:
        """Return the region of each new row, or -1.

        Parameters
        ----------
        new_points
            A table, whose columns are matched by name or else by position; an AnnData; or a path. A file is read as
            the compared ones were, and its rows that fail their `keep` conditions get -1.
        threads
            The default is every core allowed to the process.
        """
        with use_threads(threads):
            return self.place(new_points)[0]

    def place(self, new_points: Any) -> tuple[np.ndarray, np.ndarray]:
        """Return what `assign` does, and which rows passed the `keep` conditions."""
        rows, kept, columns = new_points, None, self.atlas.transform.columns
        try:
            if is_source(new_points):
                rows, kept = read_alike(new_points, self.settings, columns)
            values = self.atlas.values(rows, self.settings)
            kept = np.ones(len(values), bool) if kept is None else kept
            if self._has_fixed_scale:
                check_scale(pd.DataFrame(values[kept], columns=columns), self.preview.values, self.settings)
            return np.where(kept, self.atlas.locate(values), -1), kept
        except InputError as error:
            if isinstance(new_points, str | os.PathLike) and os.fspath(new_points) not in str(error):
                raise InputError(f"{os.fspath(new_points)}: {error}") from None
            raise

    @property
    def _has_fixed_scale(self) -> bool:
        """Whether new rows on another scale are a mistake, as in cytometry, and not drift."""
        return bool(self.settings.get("treatment"))

    def gate(self, *, fail_above: float | None = None, fail_share: float | None = None) -> DriftCheck:
        """Check for drift. A column that changed always fails it.

        With a limit, so does a test that could not have seen drift: because it has too few independent units, or
        because a few blocks hold much of one sample.

        Parameters
        ----------
        fail_above
            Fail if the samples differ and their divergence is above this many bits. A cohort has no divergence.
        fail_share
            Fail if a finding holds at least this share of any sample. A shift of all rows holds all, and a column that
            differs diffusely at least its `distance`.
        """
        check_limits(fail_above, fail_share)
        reasons = [change.clause for change in changes_in(self.column_changes)]
        if fail_above is not None or fail_share is not None:
            reasons += [self.settings["crowding"]] if "crowding" in self.settings else []
            if self.too_few:
                reasons.append("there are too few independent units to tell, so no drift could have been found")
        if fail_above is not None:
            if (jsd := getattr(self, "jsd", None)) is None:
                raise InputError("fail_above needs a divergence, which a cohort has not; use fail_share")
            if self.pvalue <= self.settings["alpha"] and jsd > fail_above:
                reasons.append(f"the JSD of {jsd:.3g} bits is above {fail_above:g}")
        if fail_share is not None:
            reasons += [
                f"region {region} holds a share of {share:.3g} of a sample, which is at least {fail_share:g}"
                for region, share in enumerate(self._largest_shares())
                if share >= fail_share
            ]
            everywhere = [row.feature for row in self.shifts.itertuples() if not row.where]
            reasons += [f"column {name!r} has shifted in nearly all rows" for name in everywhere]
            reasons += [
                f"column {name!r} differs in a share of {share:.3g} of the rows or more, which reaches {fail_share:g}"
                for name, share in self._diffuse_shares().items()
                if share >= fail_share
            ]
        return DriftCheck(fail_above, fail_share, not reasons, reasons)

    def _diffuse_shares(self) -> dict[str, float]:
        """Return the least share of the rows that differ, for each column that does and is in no other finding."""
        return {}

    def _largest_shares(self) -> np.ndarray:
        """Return each region's share of the sample that has most of it."""
        return self.regions[["share_x", "share_y"]].max(axis=1).to_numpy()

    def examples(self, region: int, n: int = 5) -> pd.DataFrame:
        """Return up to `n` typical rows of a region, from the sample that has more of it. At most 20 are kept."""
        if region not in range(len(self.regions)):
            raise InputError(f"there is no region {region!r}; the result has {len(self.regions)}, numbered from 0")
        rows = self.example_rows[self.example_rows["region"] == region]
        return rows.head(as_count(n, "n")).drop(columns="region").reset_index(drop=True)

    def __repr__(self) -> str:
        lines = [self.summary, *display.backend.caveats(self)]
        lines += display.backend.shifts(self)
        lines += _shown(
            self.regions, "region enriched n_x n_y fold_change fold_low fold_high pvalue description rule_n_x rule_n_y"
        )
        if len(self.usual):
            lines.append("Not findings, from `usual` (design_effect rows count as one):")
        return "\n".join(lines + _shown(self.usual, "enriched share_x share_y design_effect description"))


def _shown(table: pd.DataFrame, columns: str) -> list[str]:
    """Return some columns of a table as text, unless it is empty. A long table is cut in the middle."""
    if table.empty:
        return []
    return [table[columns.split()].to_string(index=False, float_format="{:.3g}".format, max_rows=2 * _MOST_LINES)]
