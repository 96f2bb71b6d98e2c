"""The stored format: every kind of record, and the members that it has in a file.

A file names a record's kind, never a module, so classes may move. To change a record's members, raise `VERSION` and
add a migration.
"""

from importlib import import_module
from typing import Any, NamedTuple

from wherediff.store.records import Plain

VERSION = 3


class Record(NamedTuple):
    """`module` has the class of the record's name, which takes the `members` as keywords and has them as attributes."""

    module: str
    members: str


RECORDS = {
    # Results, and their parts
    "CohortComparison": Record(
        "results.cohort",
        "settings pvalue smallest_pvalue regions left_out column_changes rules preview atlas shifts makeup "
        "example_rows exhaustive subjects shares kernels features abundance state type_shares signatures points "
        "preview_log2_ratio usual rows_pvalue",
    ),
    "Comparison": Record(
        "results.comparison",
        "settings pvalue smallest_pvalue regions left_out column_changes rules preview atlas shifts makeup "
        "example_rows jsd jsd_interval jsd_knn n_x n_y sizes shares points features evidence diagram preview_rows "
        "usual rows_pvalue events",
    ),
    "ImageComparison": Record("results.images", "settings map_a map_b grey_a grey_b jsd change"),
    "TensorComparison": Record(
        "results.tensors",
        "settings pvalue n_labellings smallest_pvalue references pvalues region regions measures tests subjects "
        "levels left_out n_left_out anatomy affine",
    ),
    "Mosaic": Record("results.atlas", "basis centres"),
    "Area": Record("results.atlas", "rule mosaic tiles planes"),
    "Atlas": Record("results.atlas", "transform input_columns areas mosaics"),
    "KernelView": Record("results.cohort", "statistic pvalue accuracy distances embedding witness"),
    "Preview": Record("results.preview", "values coordinates in_y region weight sides"),
    "Condition": Record("results.rules", "term features operator value levels gaps"),
    "Rule": Record("results.rules", "conditions"),
    "TensorTest": Record("results.tensors", "pvalue witness pvalues distances embedding accuracy"),
    "Term": Record("space.combinations", "feature other operator factor"),
    "Feature": Record("space.transform", "column kind levels embedding"),
    "Transform": Record("space.transform", "features centre spread codes bounded"),
    # The workflow's stages
    "AnisotropicKernel": Record("kernels.anisotropic", "references basis covariances residual_variances unit"),
    "Cohort": Record("cohort.comparison", "subjects design n_references settings left_out"),
    "Landscape": Record("landscape.queries", "delta morse"),
    "Lesion": Record("datasets.brains", "kind voxels"),
    "MarkerMoments": Record("table.markers", "counts means variances"),
    "MorseComplex": Record("landscape.morse", "gradient maxima basins saddles deaths"),
    "Samples": Record("datasets.samples", "x y truth"),
    "Scenes": Record("datasets.scenes", "before after changed unchanged rgb"),
    "Settings": Record("settings", "alpha scale n_resamples seed"),
    "SubjectDesign": Record("design.subjects", "sheet covariates trend settings n_without_outcome names label"),
    "SubjectSummary": Record("cohort.summaries", "profiles moments type_counts"),
    "Summariser": Record("cohort.summaries", "atlas settings quotas kernels types"),
    "Subjects": Record("table.subjects", "samples ids columns reading exclude keep within describe whole"),
}


def members_of(value: Any) -> dict[str, Any] | None:
    """Return what is stored of a value, or None if it is no record."""
    record = RECORDS.get(type(value).__name__)
    if record is None or type(value).__module__ != f"wherediff.{record.module}":
        return None
    return {name: getattr(value, name) for name in record.members.split()}


def built(plain: Plain) -> Any:
    """Return the object that a record stands for. A missing member is a KeyError."""
    record = RECORDS[plain.kind]
    cls = getattr(import_module(f"wherediff.{record.module}"), plain.kind)
    return cls(**{name: plain[name] for name in record.members.split()})
