"""A simulated single-cell cohort from an .h5ad file, beside Milo. Both need anndata."""

import subprocess
import sys
from functools import partial

from registry import add

GROUP = "AnnData"


def written(subjects: int, cells: int, scratch):
    from wherediff.datasets.genes import simulated_anndata

    path = scratch / f"cells-{subjects}-{cells}.h5ad"
    if not path.exists():
        simulated_anndata(subjects, cells).write_h5ad(path)
    return path


def by_command(subjects: int, cells: int, scratch):
    """From the file to the report, with each cell's ratio and every gene tested, alone and within each type."""
    design = ["--group", "condition", "--subject", "donor", "--within", "cell_type"]
    command = [sys.executable, "-m", "wherediff", "cohort", written(subjects, cells, scratch), *design]
    return partial(subprocess.run, [*command, "--out", scratch / "cohort", "--quiet"], check=True)


def warmed(job, subjects: int, cells: int, scratch):
    """Neither side is charged for reading the file, or for compiling its loops."""
    import anndata

    data = anndata.read_h5ad(written(subjects, cells, scratch))
    job(data[::40].copy())
    return partial(job, data)


def ours(data) -> None:
    import wherediff as wd

    wd.compare_cohort(data, "condition", subject="donor")


def milo(data) -> None:
    """Its default search for neighbours fails with scanpy 1.11.5 and pynndescent 0.8.2, so it gets scikit-learn's."""
    from milopy import core

    core.build_graph(data, d=50, transformer="sklearn")
    core.make_nhoods(data, d=50, random_state=0)
    core.count_cells(data, "donor")
    core.test_nhoods(data, "~ condition", data.obs.drop_duplicates("donor").set_index("donor")[["condition"]])


SIZE = "50 components and 2,000 genes"
add(GROUP, f"the command, 100 donors of 10,000 cells, {SIZE}", partial(by_command, 100, 10_000), has_files=True)
for peer, job in [("", ours), ("milopy", milo)]:
    add(GROUP, f"the library, 100 donors of 1,000 cells, {SIZE}", partial(warmed, job, 100, 1000), peer, has_files=True)
