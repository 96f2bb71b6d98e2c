"""The geometry of a tensor report: slices through the volume, and a dot a file."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from matplotlib import colormaps, colors

from wherediff.report import charts, pictures, style
from wherediff.report.scales import Scale
from wherediff.results.tensors import TensorComparison

#: Each view's axis across, its axis upwards, and the axis that it cuts, in a right-anterior-superior frame.
_VIEWS = {"Axial": (0, 1, 2), "Coronal": (0, 2, 1), "Sagittal": (1, 2, 0)}
_ENDS = ("LR", "PA", "IS")


class Dot(NamedTuple):
    name: str
    colour: str
    across: float
    up: float


@dataclass(frozen=True)
class Slice:
    """A picture of the anatomy, with each reference's region and its place from the upper left. Lengths are in mm."""

    title: str
    picture: str
    size: tuple[float, float]
    ends: str
    radius: float
    marks: list[tuple[int, float, float]]


def level_colours(result: TensorComparison) -> list[str]:
    count = len(result.levels)
    if count > 2 and result.settings["trend"]:
        return [colors.to_hex(shade) for shade in colormaps["viridis"](np.linspace(0, 0.85, count))]
    return [style.X_COLOUR, style.Y_COLOUR, *map(style.colour, range(1, count - 1))]  # colour 0 is too like y's


def slices(result: TensorComparison, voxel: np.ndarray) -> list[Slice]:
    """Cut the volume three ways through a voxel, with the subject's left on the left however the file is laid out."""
    from nibabel.orientations import apply_orientation, inv_ornt_aff, io_orientation

    turn = io_orientation(result.affine)
    anatomy, back = apply_orientation(result.anatomy, turn), inv_ornt_aff(turn, result.anatomy.shape)
    spacing = np.linalg.norm((result.affine @ back)[:3, :3], axis=0)
    voxels = np.vstack([voxel, result.references])
    turned = np.rint(np.linalg.solve(back[:3, :3], (voxels - back[:3, 3]).T).T).astype(int)
    centre, references, place = turned[0], turned[1:], result.affine[:3] @ [*voxel, 1]
    views = []
    for name, (across, up, cut) in _VIEWS.items():
        plane, shown = anatomy.take(centre[cut], cut).T[::-1], references[:, cut] == centre[cut]
        lefts = (references[shown, across] + 0.5) * spacing[across]
        tops = (len(plane) - 0.5 - references[shown, up]) * spacing[up]
        views.append(
            Slice(
                f"{name}, {'xyz'[cut]} = {round(place[cut])} mm".replace("-", "\N{MINUS SIGN}"),
                pictures.webp(np.nan_to_num(0.12 + plane).clip(0, 1), 90),  # round tensors stay lighter than no data
                (plane.shape[1] * spacing[across], plane.shape[0] * spacing[up]),
                _ENDS[across] + _ENDS[up],
                0.42 * result.settings["step"] * spacing[[across, up]].min(),
                list(zip(result.region[shown].tolist(), lefts, tops, strict=True)),
            )
        )
    return views


def middle_reference(result: TensorComparison) -> np.ndarray:
    return result.references[np.square(result.references - result.references.mean(axis=0)).sum(axis=1).argmin()]


def measure_charts(result: TensorComparison, region: int) -> dict[str, tuple[Scale, list[Dot]]]:
    """Place each file by its mean of each measure in a region, in a strip for each level."""
    level, drawn = result.subjects["level"].to_numpy(), {}
    up = 1 - (level + 0.5 + 0.35 * charts.jitter(np.arange(len(level)))) / len(result.levels)
    own = result.measures[result.measures["region"] == region]
    for measure, values in own[["fa", "md"] if len(own) else []].items():
        margin = 0.06 * max(values.max() - values.min(), 0.01 * values.max()) or 1
        scale = Scale(values.min() - margin, values.max() + margin, bins=1)
        drawn[measure] = scale, _dots(result, scale.place(values.to_numpy()), up)
    return drawn


def embedding_chart(result: TensorComparison, kernel: str) -> list[Dot]:
    return _dots(result, *charts.embedding_places(result.tests[kernel].embedding).T)


def _dots(result: TensorComparison, across: np.ndarray, up: np.ndarray) -> list[Dot]:
    colours = np.take(level_colours(result), result.subjects["level"]).tolist()
    return list(map(Dot, result.subjects["subject"], colours, across, up, strict=False))
