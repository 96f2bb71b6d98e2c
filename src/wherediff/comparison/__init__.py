"""`compare`: whether, how much, where and in which features two samples differ."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from wherediff.comparison.events import events_of
from wherediff.comparison.paper import Procedure
from wherediff.comparison.result import comparison_of
from wherediff.design import design_of
from wherediff.pipeline import analyse
from wherediff.plumbing.checks import InputError
from wherediff.plumbing.notebook import showing_progress
from wherediff.plumbing.runtime import progress, use_threads
from wherediff.results.comparison import Comparison
from wherediff.seeds import Rng
from wherediff.settings import Settings
from wherediff.table import table_of
from wherediff.table.roles import Grouping, Names


@showing_progress()
def compare(
    x: Any,
    y: Any = None,
    *,
    group: Grouping = None,
    levels: Sequence[Any] | None = None,
    trend: bool = False,
    every: str | None = None,
    names: Sequence[str] | None = None,
    columns: Names = None,
    exclude: Names = None,
    describe: Names = None,
    keep: Names = None,
    blocks: Grouping | Sequence[str] | bool = None,
    strata: Grouping = None,
    adjust: Names = None,
    weights: Grouping = None,
    alpha: float = 0.05,
    scale: str | None = None,
    n_resamples: int | None = None,
    k: int | None = None,
    graph_k: int | None = None,
    delta_max: float | None = None,
    rho: float | None = None,
    rng: Rng = 0,
    threads: int | None = None,
) -> Comparison:
    """Find whether, how much, where and in which features two samples differ.

    Parameters
    ----------
    x, y
        Arrays, DataFrames or Arrow tables with a row an observation. Columns are matched by name. Text columns are
        categories, and a column of lists of numbers is an embedding. Leave `y` out to compare the groups of `x`.
    group
        With one table, the column that tells its groups apart, or a value for each row.
    levels
        The groups to compare, in order. The default is all, sorted. Other rows are left out and counted.
    trend
        Look for a steady change along `group`, which is a number or a time, or is in the order of `levels`.
    every
        Cut a `group` of times into windows of an "hour", "day", "week", "month", "quarter" or "year".
    names
        What to call the two samples, or the groups.
    columns
        The columns to compare, whatever they look like. The default is all but those that label rows, such as
        identifiers and timestamps, and those that changed as a whole, which are reported in `column_changes`.
    exclude
        Columns to ignore, such as one that is expected to change.
    describe
        Columns that are shown for regions, and never compared.
    keep
        Conditions that rows must meet, such as "CD45 > 2", "18 <= age < 65" or "site == Oslo".
    blocks
        Rows that belong together, such as one user's, and are permuted together. A block with rows in both samples is
        a pair. Give a column's name or several, a value for each row of x and then of y, or a tuple of x's values and
        y's. A column of times judges by stretches of it. False says that the rows are independent.
    strata
        Batches within which rows are permuted: a column's name or values. A batch that one sample has alone is left
        out and counted.
    adjust
        Columns whose differences, and whatever follows from them, are not to count.
    weights
        How much each row counts, as in a survey: a column's name or values.
    alpha
        If the samples come from one distribution, the chance of a significant p-value or of any region is at most this.
    scale
        "robust", the default, puts the columns on one scale. "none" keeps their units, for embeddings and pixels.
    n_resamples
        The number of permutations. The smallest p-value is 1 / (n_resamples + 1). The default is 999, or 5 / alpha
        if that is more.
    k, graph_k, delta_max, rho
        Giving any of these makes the regions the clusters of Cazals and Lhéritier, on unscaled data. They are reported
        if the test rejects, whatever their own p-values. The others default to n^(2/3), 30, 0.1 and 0.1.
    rng
        A seed or a generator. None draws a fresh seed.
    threads
        The default is every core allowed to the process. It never changes the result.

    Returns
    -------
    Comparison
        With `verdict`, `pvalue`, `jsd`, `regions`, `points` and `features`, and `report`, `plot`, `save` and `assign`.

    Notes
    -----
    Unless `blocks` is given, each difference is judged by how far users, weeks or other units of the rows differ among
    themselves, and is in `usual` if it is no more. Otherwise the p-value is exact wherever permutations can do the job;
    `settings["method"]` names any approximation.

    References
    ----------
    F. Cazals and A. Lhéritier, Beyond two-sample-tests: localizing data discrepancies in high-dimensional spaces,
    Inria RR-8734, 2015.

    Examples
    --------
    >>> import numpy as np, wherediff as wd
    >>> x, y = np.random.default_rng(0).normal(size=(2, 300, 2))  # simulated
    >>> y[:40] += 6
    >>> result = wd.compare(x, y)
    >>> result.verdict, result.pvalue, int(result.regions["n_y"][0])
    ('localised', 0.001, 40)
    """
    paper = Procedure.asked_for(k=k, graph_k=graph_k, delta_max=delta_max, rho=rho)
    settings = Settings.of(
        alpha=alpha, scale=scale or ("none" if paper else "robust"), n_resamples=n_resamples, rng=rng
    )
    with use_threads(threads):
        progress.info("Preparing the columns")
        table = table_of(
            x,
            y,
            group=group,
            levels=levels,
            trend=trend,
            every=every,
            names=names,
            columns=columns,
            exclude=exclude,
            describe=describe,
            keep=keep,
            blocks=blocks,
            strata=strata,
            adjust=adjust,
            weights=weights,
        )
        design = design_of(table, settings)
        if paper and (not design.outcome.is_pair or adjust is not None or weights is not None):
            raise InputError(
                "k, graph_k, delta_max and rho ask for the published procedure, which compares two plain samples; it "
                "takes no further groups, trend, windows, covariates or weights"
            )
        result = comparison_of(analyse(table, design, settings), settings, paper)
        return replace(result, events=events_of(result, table, group)) if every else result
