"""The files that each job writes. The workflow declares them without importing the jobs."""

SUMMARY = "summary.json"
_ALWAYS = (SUMMARY, "report.html", "result.h5")
TABLE_FILES = (*_ALWAYS, "regions.csv", "usual.csv", "events.csv", "points.csv", "shares.csv")
IMAGE_FILES = (*_ALWAYS, "overlay_a.png", "overlay_b.png", "map_a.npy", "map_b.npy")
#: Written beside those for a registered pair only.
CHANGE_FILES = ("change.npy", "change.png", "areas.csv")
COHORT_FILES = (*_ALWAYS, "regions.csv", "usual.csv", "subjects.csv", "features.csv")
_TENSOR_MAPS = (
    "region",
    "pvalue",
    "anisotropic_witness",
    "anisotropic_pvalue",
    "isotropic_witness",
    "isotropic_pvalue",
)
TENSOR_FILES = (*_ALWAYS, "regions.csv", "measures.csv", "references.csv", *(f"{name}.nii.gz" for name in _TENSOR_MAPS))
