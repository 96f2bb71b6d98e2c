"""The Space step: coordinates, partitions and neighbourhoods, all chosen without the outcome.

Its rows come in a seeded shuffle, so the first ones are a random sample and position says nothing of the outcome.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from wherediff.plumbing.runtime import progress
from wherediff.seeds import stream
from wherediff.settings import Settings
from wherediff.space.combinations import Combinations
from wherediff.space.graph import Graph
from wherediff.space.grid import Grid
from wherediff.space.neighbourhoods import View
from wherediff.space.tiling import Tiling
from wherediff.space.transform import Transform
from wherediff.space.views import views_of


@dataclass(frozen=True, eq=False)
class Space:
    rows: pd.DataFrame
    transform: Transform
    values: np.ndarray  # in the user's units
    points: np.ndarray  # on the common scale
    grid: Grid
    combinations: Combinations
    tiling: Tiling
    graph: Graph
    views: list[View]
    covariates: np.ndarray  # which features are adjusted for, and so are not compared by themselves


def space_of(
    rows: pd.DataFrame,
    settings: Settings,
    *,
    most_tiles: int,
    clustered: bool = False,
    embeddings: Mapping[str, Sequence[str]] | None = None,
    covariates: Collection[str] = (),
) -> Space:
    progress.info("Finding neighbourhoods")
    rows = rows.reset_index(drop=True)
    transform = Transform.fit(rows, settings.scale, embeddings)
    values = transform.values(rows)
    points = transform.points(values)
    grid, tiling = Grid.of(values, transform.ordered), Tiling.of(points, most=most_tiles)
    adjusted = rows.columns.isin(covariates)
    combinations = Combinations.of(values, transform)
    views = views_of(tiling, grid, combinations, stream(settings.seed, "boxes"))
    views = [view for view in views if not (view.features and adjusted[list(view.features)].all())]
    graph = Graph(tiling)
    views += [graph.populations.view(tiling)] if clustered else []
    return Space(rows, transform, values, points, grid, combinations, tiling, graph, views, adjusted)
