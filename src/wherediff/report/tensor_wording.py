"""A comparison of tensor volumes in plain words, the same on the page and in the terminal."""

from dataclasses import dataclass

import numpy as np

from wherediff.report import wording
from wherediff.results.tensors import TensorComparison

MEASURES = {"fa": "Fractional anisotropy (FA)", "md": "Mean diffusivity (MD)"}
SCOPE = (
    "Each subject counts once. The result holds if the subjects are independent and were registered alike, and "
    "anything that goes with the group and was not allowed for, such as the scanner, counts as a difference."
)


@dataclass(frozen=True)
class Region:
    """A row of `result.regions`, as text."""

    number: int
    contrast: str
    place: str
    size: int
    fa: str
    md: str
    pvalue: str

    def __str__(self) -> str:
        where = f"{wording.counted(self.size, 'reference')} at {self.place} mm"
        return f"{self.number}: {where}; {self.contrast}, FA {self.fa} and MD {self.md}; p = {self.pvalue}"


def names(result: TensorComparison) -> list[str]:
    """Return what to call the levels."""
    return list(result.settings.get("names", result.levels))


def headline(result: TensorComparison) -> str:
    trend, groups = _trend(result), wording.joined(names(result))
    if result.verdict == "none":
        return f"No change was found {trend}." if trend else f"No difference was found between {groups}."
    start = f"The tensors change {trend}" if trend else f"{groups} differ"
    if result.verdict == "diffuse":
        return f"{start}, but no region stands out."
    return f"{start} in {wording.counted(len(result.regions), 'region')}."


def alerts(result: TensorComparison) -> list[str]:
    """Return what a reader must know before trusting the verdict."""
    return [result.summary] if result.too_few else []


def gist(result: TensorComparison) -> str:
    """Return the sentence after the headline."""
    if result.verdict == "none":
        return "That does not show that they are the same: a small difference may need more subjects."
    if result.verdict == "diffuse":
        return "The difference is faint or widely spread. The witness maps show the tendency."
    first = regions(result)[0]
    where = f"{'The clearest' if len(result.regions) > 1 else 'It'} is at {first.place} mm."
    if result.measures.empty:
        return where
    return f"{where} For {first.contrast}, fractional anisotropy differs by {first.fa} and diffusivity by {first.md}."


def regions(result: TensorComparison) -> list[Region]:
    """Return the regions as text. A shift of diffusivity is a share of its mean there, which needs no unit."""
    usual = result.measures.groupby("region")["md"].mean()
    return [
        Region(
            row.region,
            " against ".join(_sides(result, row.contrast)),
            _signs(", ".join(str(round(value)) for value in (row.x, row.y, row.z))),
            row.n_references,
            _shift(row.fa_shift, ".3f"),
            _shift(row.md_shift / usual.get(row.region, np.nan), ".1%"),
            wording.pvalue(row.pvalue),
        )
        for row in result.regions.itertuples()
    ]


def witness_sides(result: TensorComparison) -> list[str]:
    """Name the side whose profile the witness adds, and the side whose profile it subtracts."""
    return _sides(result, result.levels[np.bincount(result.subjects["level"]).argmax()])[::-1]


def reach(result: TensorComparison) -> str:
    """Say how the subjects were resampled, and how small that lets the p-value be."""
    files, times = result.subjects, f"{result.n_labellings - 1:,} times"
    repeated = files.groupby("individual")["group"].nunique().max() > 1
    given = {"pairs": files["pair"].notna().any(), "subjects": repeated, "strata": files["stratum"].notna().any()}
    within = "".join([f" within {sets}" for sets, there in given.items() if there][:1])
    if result.settings["exhaustive"]:
        tried = f"All {result.n_labellings:,} ways to deal out the groups{within} were tried"
    elif result.settings["method"] == "rotations":
        tried = f"So few subjects were both shuffled and rotated at random{within}, {times}"
    elif result.settings["method"] == "conditional permutations":
        tried = f"The groups were shuffled{within} {times}, given the covariates"
    else:
        tried = f"The groups were shuffled{within} {times}"
    return f"{tried}. The smallest reachable p-value is {wording.pvalue(result.smallest_pvalue)}."


def pvalue_statement(result: TensorComparison) -> str:
    return wording.pvalue_with(result, reach(result))


def sizes(result: TensorComparison) -> dict[str, int]:
    """Count each level's subjects, however many files each has."""
    files = result.subjects
    counts = files["individual"].fillna(files["subject"]).groupby(files["level"]).nunique()
    return dict(zip(names(result), counts.tolist(), strict=True))


def compared(result: TensorComparison) -> str:
    counts = wording.joined([f"{count:,} of {name}" for name, count in sizes(result).items()], 12)
    adjusted = f" Allowed for {wording.joined(adjust)}." if (adjust := result.settings.get("adjust")) else ""
    return f"Subjects: {counts}. Compared {extent(result)}.{adjusted}"


def extent(result: TensorComparison) -> str:
    voxels = " by ".join(map(str, result.anatomy.shape))
    return (
        f"{wording.counted(len(result.subjects), 'volume')} of {voxels} voxels, at "
        f"{wording.counted(len(result.references), 'reference')} {result.settings['step']} voxels apart"
    )


def kernels(result: TensorComparison) -> list[str]:
    return [
        f"{name.capitalize()} kernel alone: p = {wording.pvalue(test.pvalue)}, with "
        f"{wording.counted(int(result.significant(name).sum()), 'reference')} marked."
        for name, test in result.tests.items()
    ]


def left_out(result: TensorComparison) -> list[tuple[str, str]]:
    """Return what was left out and why."""
    references = wording.counted(result.n_left_out, "reference"), "measured in some volumes, but not in all"
    files = [(wording.counted(row.count, "volume"), row.reason) for row in result.left_out.itertuples()]
    return files + [references] * bool(result.n_left_out)


def _trend(result: TensorComparison) -> str:
    return f"with {result.settings.get('group', 'the outcome')}" if result.settings["trend"] else ""


def _sides(result: TensorComparison, contrast: str) -> list[str]:
    """Name the side that a contrast is about, and what it is set against."""
    shown = names(result)
    if len(shown) == 2:
        return shown[::-1]
    if result.settings["trend"]:
        return [f"the {end} {result.settings.get('group', 'level')}" for end in ("highest", "lowest")]
    return [shown[result.levels.index(contrast)], "the rest"]


def _shift(value: float, form: str) -> str:
    """Format a shift, which is NaN in a result from format 1."""
    return _signs(f"{value:+z{form}}") if np.isfinite(value) else "unknown"


def _signs(text: str) -> str:
    return text.replace("-", "\N{MINUS SIGN}")
