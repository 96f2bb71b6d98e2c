"""A tensor report's charts: slices through the volume, and a dot a file."""

from dataclasses import dataclass

import numpy as np

from wherediff.report import pictures, style, tensor_wording
from wherediff.report.drawing import Drawing, Panel
from wherediff.report.scales import Scale
from wherediff.report.subject_charts import Dots
from wherediff.results.tensors import TensorComparison

#: Each view's axis across, its axis upwards, and the axis that it cuts, in a right-anterior-superior frame.
_VIEWS = {"Axial": (0, 1, 2), "Coronal": (0, 2, 1), "Sagittal": (1, 2, 0)}
_ENDS = ("LR", "PA", "IS")

_SIDE = 322
_ORANGE, _BLUE = "#ffb81f", "#56b4e9"


@dataclass(frozen=True)
class Slice:
    """A picture of the anatomy, with each reference's region and its place from the upper left. Lengths are in mm."""

    title: str
    picture: str
    size: tuple[float, float]
    ends: str
    radius: float
    marks: list[tuple[int, float, float]]

    def figure(self, region: int | None = None) -> Drawing:
        """With a region, its references and those of the others are ringed. Without, every reference is a dot."""
        drawing, zoom = Drawing(self.title, _SIDE, _SIDE + 24), _SIDE / max(self.size)
        panel, (width, height) = Panel(drawing, 0, 24, _SIDE, _SIDE), zoom * np.array(self.size)
        panel.heading(self.title)
        panel.box((0, 1), (0, 1), fill="#000")
        x, y = (_SIDE - width) / 2, 24 + (_SIDE - height) / 2
        drawing.add("image", href=self.picture, x=x, y=y, width=width, height=height, preserveAspectRatio="none")
        for number, left, top in self.marks:
            place, radius = {"cx": x + zoom * left, "cy": y + zoom * top}, zoom * self.radius
            if region is None:
                drawing.add("circle", **place, r=radius / 3, fill=_BLUE)
            elif number >= 0:
                ring, filling = (_ORANGE, 0.3) if number == region else (_BLUE, 0)
                drawing.add("circle", **place, r=radius, fill=ring, fill_opacity=filling, stroke=ring, stroke_width=1.5)
        for end, (across, up) in zip(self.ends, [(0.03, 0.49), (0.97, 0.49), (0.5, 0.02), (0.5, 0.95)], strict=True):
            drawing.text(*panel.at(across, up), end, colour="#fff")
        return drawing


def level_colours(result: TensorComparison) -> list[str]:
    return style.group_colours(len(result.levels), ordered=bool(result.settings["trend"]))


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


def measure_figures(result: TensorComparison, region: int) -> list[Drawing]:
    """Place each file by its mean of each measure in a region, in a strip for each level."""
    own, dots, drawn = result.measures[result.measures["region"] == region], _dots(result), []
    width, foot = dots.strips_size(240)
    for measure, title in tensor_wording.MEASURES.items() if len(own) else ():
        values = own[measure].to_numpy()
        drawn.append(Drawing(f"Each volume's {measure} in region {region}", width + 82, 190 + foot))
        panel = Panel(drawn[-1], 66, 28, width, 160)
        panel.heading(title)
        dots.strips(panel, Scale.around(values), values, np.bincount(dots.group, values) / np.bincount(dots.group), "")
    return drawn


def embedding_figure(result: TensorComparison, kernel: str) -> Drawing:
    return _dots(result).embedding(
        f"The volumes, as the {kernel} kernel sees them", result.tests[kernel].embedding, 490
    )


def _dots(result: TensorComparison) -> Dots:
    ids, level = result.subjects["subject"].tolist(), result.subjects["level"].to_numpy()
    return Dots(ids, level, np.arange(len(ids)), list(tensor_wording.names(result)), level_colours(result))
