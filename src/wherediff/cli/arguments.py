"""The command line. An option that is not given is not passed on, so the library's defaults are the only ones."""

import sys
from argparse import (
    SUPPRESS,
    ArgumentParser,
    BooleanOptionalAction,
    RawDescriptionHelpFormatter,
)
from collections.abc import Callable
from typing import Any, NoReturn

from wherediff._version import __version__
from wherediff.report.text import printable

_EXAMPLES = """\
examples:
  wherediff example data
  wherediff compare data/before.csv data/after.csv --out report
  wherediff compare penguins.csv --group sex --out report
  wherediff cohort samples.csv --group diagnosis --out report
  wherediff images 2000.png 2003.png --out report
  wherediff tensors scans.csv --group diagnosis --out report

`wherediff COMMAND --help` lists a command's options.
"""
_COMPARE_EXAMPLES = """\
examples:
  wherediff compare before.csv after.csv --out report
  wherediff compare cells.csv --group treatment --levels control drug --out report
  wherediff compare rest.fcs stim.fcs --keep "CD45 > 2" --exclude DNA --out report
  wherediff compare march.parquet april.parquet --blocks user --fail-above 0.05 --out drift

exit status: 0 done, 1 drift (see --fail-above and --fail-share), 2 bad input, 3 a fault in wherediff
"""
_COHORT_EXAMPLES = """\
examples:
  wherediff cohort samples.csv --group diagnosis --levels healthy AML --out report
  wherediff cohort samples.csv --group condition --pair donor --export-cells --out report
  wherediff cohort samples.csv --group arm --strata site --keep "CD45 > 2" --out report
  wherediff cohort cells.h5ad --group condition --subject donor --within cell_type --out report
  wherediff cohort cells.parquet --group dose --trend --subject mouse --adjust day --out report
"""
_APPLY_EXAMPLES = """\
examples:
  wherediff apply report/result.h5 new/*.fcs --out applied
"""
_IMAGES_EXAMPLES = """\
examples:
  wherediff images before.png after.png --out report
  wherediff images 2000.tif 2003.tif --match-brightness --block 3 --out report
"""
_TENSORS_EXAMPLES = """\
examples:
  wherediff tensors scans.csv --group diagnosis --adjust age sex --strata scanner --out report
  wherediff tensors scans.csv --group month --trend --subject patient --mask white_matter.nii.gz --out report
"""
_SEVERAL: dict[str, Any] = {"nargs": "+", "action": "extend"}


def complain(message: str) -> None:
    """Print the one line that bad input gets."""
    print(f"wherediff: error: {printable(message)}", file=sys.stderr)


class _Parser(ArgumentParser):
    def __init__(self, **options: Any) -> None:
        super().__init__(
            formatter_class=RawDescriptionHelpFormatter,
            argument_default=SUPPRESS,
            allow_abbrev=False,
            suggest_on_error=True,
            **options,
        )

    def error(self, message: str) -> NoReturn:
        complain(f"{message} (see {self.prog} --help)")
        self.exit(2)


def build_parser() -> ArgumentParser:
    """Return the parser. A command's `job` names its function in `wherediff.jobs`, which takes its options."""
    parser = _Parser(
        prog="wherediff",
        description="Do two data sets differ, by how much, where, and in which features?",
        epilog=_EXAMPLES,
    )
    parser.add_argument("--version", action="version", version=f"wherediff {__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)

    def command(name: str, job: str, about: str, examples: str, usage: str, *options: Callable[..., None]) -> None:
        each = commands.add_parser(
            name,
            help=about,
            description=f"{about[0].upper()}{about[1:]}.",
            epilog=examples,
            usage=f"%(prog)s {usage} [options]",
        )
        each.set_defaults(job=job)
        for add in options:
            add(each)
        _run_options(each, compares=name != "apply")

    command(
        "compare",
        "tables.compare_tables",
        "compare two tables, or the groups of one table's rows",
        _COMPARE_EXAMPLES,
        "(A B | TABLE --group COLUMN) --out DIR",
        *(_sample_options, _selection_options, _test_options, _row_test_options, _reading_options, _paper_options),
    )
    command(
        "cohort",
        "subjects.compare_subjects",
        "compare groups of subjects, from a file for each, one table or an AnnData",
        _COHORT_EXAMPLES,
        "(SHEET | CELLS --subject COLUMN) --group COLUMN --out DIR",
        *(_sheet_options, _selection_options, _test_options, _subject_options, _reading_options),
    )
    command(
        "apply",
        "applying.apply_result",
        "give new files' shares in the regions of a result",
        _APPLY_EXAMPLES,
        "RESULT FILE... --out DIR",
        _apply_options,
    )
    command(
        "images",
        "pictures.compare_pictures",
        "find what changed between two images, or what one has more of",
        _IMAGES_EXAMPLES,
        "A B --out DIR",
        _image_options,
    )
    command(
        "tensors",
        "volumes.compare_volumes",
        "compare groups of subjects' registered diffusion tensor volumes",
        _TENSORS_EXAMPLES,
        "SHEET --group COLUMN --out DIR",
        *(_sheet_options, _tensor_options),
    )
    about = "write a few small simulated files to try the other commands on"
    example = commands.add_parser("example", help=about, description=f"{about.capitalize()}.")
    example.add_argument("out", metavar="DIR", help="the folder for before.csv, after.csv, trial.csv and orders.csv")
    example.set_defaults(job="example.write_example")
    return parser


def _run_options(parser: ArgumentParser, *, compares: bool) -> None:
    add = parser.add_argument
    add("-o", "--out", metavar="DIR", required=True, help="the folder for the report and the results")
    add("--overwrite", action="store_true", help="replace files in DIR even if wherediff did not write them")
    if compares:
        add("--names", nargs="+", metavar="NAME", help="what to call the samples (default: their files or groups)")
        add("--seed", type=int, metavar="N", help="the random seed (default: 0, so a rerun agrees)")
    add("--threads", type=int, metavar="N", help="never changes the result (default: all allowed cores)")
    add("-q", "--quiet", action="store_true", help="print nothing but errors")


def _sample_options(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("samples").add_argument
    add("files", nargs="+", metavar="FILE", help="CSV, TSV, Excel, JSON lines, Parquet, Feather, NPY, HDF5 or FCS")
    add("--group", metavar="COLUMN", help="with one file, the column that tells its groups apart")
    add("--levels", nargs="+", metavar="LEVEL", help="the groups to compare, in order (default: all, sorted)")
    add("--trend", action="store_true", help="look for a steady change along a group of numbers, times or --levels")
    add("--every", metavar="WINDOW", help="cut a group of times by the hour, day, week, month, quarter or year")
    add("--describe", **_SEVERAL, metavar="COLUMN", help="show these for regions, but never compare them")
    add("--adjust", **_SEVERAL, metavar="COLUMN", help="differences in these, and what follows from them, do not count")
    add("--weights", metavar="COLUMN", help="how much each row counts, as in a survey")


def _sheet_options(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("the sample sheet").add_argument
    add("sheet", metavar="SHEET", help="a table with a row a subject; the files that it names are relative to it")
    add("--group", metavar="COLUMN", required=True, help="its column of groups")
    add("--levels", nargs="+", metavar="LEVEL", help="the groups to compare, in order (default: all, sorted)")
    add("--trend", action="store_true", help="look for a steady change along a group of numbers, or of --levels")
    add("--subject", metavar="COLUMN", help="its column of subjects, where some have several files")
    add("--adjust", **_SEVERAL, metavar="COLUMN", help="its columns of covariates, such as age or batch")
    add("--file", metavar="COLUMN", help="its column of files (default: the one that names files)")
    add("--pair", metavar="COLUMN", help="its column of pairs, such as donors with one file in each group")


def _subject_options(parser: ArgumentParser) -> None:
    about = "In place of a sheet, give one table or .h5ad with a row a cell, and name its column of subjects."
    add = parser.add_argument_group("cells", about).add_argument
    add("--use", metavar="NAME", help="the embedding of one table to search in (default: X_pca, or else the markers)")
    add("--within", metavar="COLUMN", help="cell types: test their shares, and each marker within each")
    add("--describe", **_SEVERAL, metavar="COLUMN", help="show these for regions, but never compare them")
    add("--references", type=int, metavar="N", help="points at which each subject is summarised (default: 1000)")
    add("--export-cells", action="store_true", help="also write each row's region, in a file for each subject")


def _apply_options(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("result", metavar="RESULT", help="the result.h5 of compare or cohort")
    add("files", nargs="+", metavar="FILE", help="new files, which are read and filtered as the result's own were")


def _selection_options(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("columns and rows").add_argument
    add("--columns", **_SEVERAL, metavar="COLUMN", help="compare only these, even if they look like identifiers")
    add("--exclude", **_SEVERAL, metavar="COLUMN", help="leave these out, such as a column that is expected to change")
    add(
        "--keep",
        action="append",
        metavar="CONDITION",
        help='keep only such rows: "CD45 > 2", "18 <= age < 65" or "site == Oslo"; quote it, and repeat it for more',
    )


def _test_options(parser: ArgumentParser, *, permutations: int = 999, scale: bool = True) -> None:
    add = parser.add_argument_group("test").add_argument
    add("--alpha", type=float, metavar="P", help="the chance of any finding when nothing differs (default: 0.05)")
    add("--permutations", type=int, metavar="N", help=f"the smallest p-value is 1 / (N + 1) (default: {permutations})")
    add("--strata", metavar="COLUMN", help="batches, such as sites or scanners, within which labels are permuted")
    if scale:
        add("--scale", choices=("robust", "none"), help="put columns on one scale (default), or keep their units")


def _row_test_options(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("dependent rows and drift checks").add_argument
    add("--blocks", **_SEVERAL, metavar="COLUMN", help="rows that belong together, such as one user's; or their times")
    add("--independent", action="store_true", help="take the rows as independent, and look for no blocks")
    add("--fail-above", type=float, metavar="BITS", help="exit 1 if the samples differ and their JSD is above BITS")
    add("--fail-share", type=float, metavar="S", help="exit 1 if a region holds at least the share S of a sample")


def _reading_options(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("reading files").add_argument
    _text_options(add)
    add("--header", action=BooleanOptionalAction, help="whether the first row holds names, where that is unclear")
    add("--cofactor", type=float, metavar="C", help="FCS markers become arcsinh(x / C); 0 leaves them linear")
    add("--compensate", action=BooleanOptionalAction, help="whether to apply an FCS file's spillover (default: yes)")


def _text_options(add: Callable[..., Any]) -> None:
    add("--text", **_SEVERAL, metavar="COLUMN", help="columns of codes, to be categories even if they are numbers")
    add("--missing", **_SEVERAL, metavar="VALUE", help='more values that mark a gap, such as -999 or "<LOD"')
    add("--encoding", metavar="NAME", help="such as cp1252 or utf-16 (default: utf-8)")
    add("--decimal", choices=(".", ","), metavar="MARK", help=". or , where the numbers do not show which")


def _paper_options(parser: ArgumentParser) -> None:
    about = "Any of these makes the regions the clusters of Cazals and Lheritier, on unscaled data."
    add = parser.add_argument_group("the published procedure", about).add_argument
    add("--k", type=int, metavar="N", help="neighbours in the estimate (default: n^(2/3))")
    add("--graph-k", type=int, metavar="N", help="neighbours in the landscape's graph (default: 30)")
    add("--delta-max", type=float, metavar="BITS", help="the least discrepancy in a cluster (default: 0.1)")
    add("--rho", type=float, metavar="BITS", help="the persistence that a peak needs (default: 0.1)")


def _tensor_options(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("volumes").add_argument
    add("--mask", metavar="FILE", help="a NIfTI file on the same grid, positive in the voxels to use")
    add(
        "--order",
        choices=("fsl", "mrtrix", "lower"),
        help="of the six components (default: fsl, or as the header says)",
    )
    add(
        "--diffusivity", type=float, metavar="D", help="a typical value in the files' unit (default: 0.001, for mm^2/s)"
    )
    add("--step", type=int, metavar="N", help="voxels between the references that are tested (default: 5)")
    _test_options(parser, permutations=9999, scale=False)
    _text_options(parser.add_argument_group("reading the sheet").add_argument)


def _image_options(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("images").add_argument
    add("files", nargs=2, metavar="IMAGE", help="PNG, JPEG or TIFF, of any two sizes")
    add("--block", type=int, metavar="N", help="the side of the blocks that are compared, in pixels (default: 2)")
    add("--match-brightness", action="store_true", help="first give B the brightness and contrast of A")
    add("--k", type=int, metavar="N", help="neighbours in the estimate (default: n^(1/3))")
