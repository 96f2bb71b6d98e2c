"""Two image files, compared into an output folder."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from wherediff.images import compare_images
from wherediff.jobs.folder import Folder, write_csv
from wherediff.jobs.options import for_library
from wherediff.jobs.outputs import CHANGE_FILES, IMAGE_FILES
from wherediff.jobs.reading import file_names
from wherediff.plumbing.checks import InputError, as_sample_names
from wherediff.plumbing.runtime import progress
from wherediff.readers import read_image
from wherediff.results.images import ImageComparison, outlined
from wherediff.store import StrPath


def compare_pictures(
    files: Sequence[str],
    out: StrPath,
    *,
    names: Sequence[str] | None = None,
    overwrite: bool = False,
    **options: Any,
) -> ImageComparison:
    """Compare two images, and write the results to the folder `out`."""
    folder = Folder(out, IMAGE_FILES + CHANGE_FILES, files, overwrite=overwrite)
    names = as_sample_names(names or file_names(files))
    progress.info("Reading the images")
    images = [read_image(file) for file in files]
    try:
        result = compare_images(images[0], images[1], names=names, **for_library(options))
    except InputError as error:
        raise InputError(f"comparing {names[0]} (a) with {names[1]} (b): {error}") from None
    inputs = [
        {
            "file": file,
            "size": f"{image.shape[1]:,} by {image.shape[0]:,} pixels of {image.dtype}",
            "notes": _gap_notes(image),
        }
        for file, image in zip(files, images, strict=True)
    ]
    result = replace(result, settings=result.settings | {"inputs": inputs})
    summary = {
        **dict(zip(("x", "y", "n_x", "n_y"), (*names, *result.n_blocks), strict=True)),
        "jsd": result.jsd,
        "pvalue": None,  # overlapping blocks admit no valid test
        "n_regions": None,
        "registered": result.change is not None,
        "changed_share": result.changed_share,
        "n_areas": None if result.areas is None else len(result.areas),
    }
    writers: dict[str, Any] = {
        "overlay_a.png": lambda path: _write_png(result.overlay_a, path),
        "overlay_b.png": lambda path: _write_png(result.overlay_b, path),
        "map_a.npy": partial(np.save, arr=result.map_a),
        "map_b.npy": partial(np.save, arr=result.map_b),
    }
    if result.change is None:
        folder.names = list(IMAGE_FILES)
    else:
        writers["change.npy"] = partial(np.save, arr=result.change)
        writers["change.png"] = partial(_write_png, outlined(result.grey_b, result.change))
        writers["areas.csv"] = partial(write_csv, result.areas)
    folder.write(result, summary, writers)
    return result


def _gap_notes(image: np.ndarray) -> list[str]:
    count = np.count_nonzero(np.atleast_3d(np.ma.getmaskarray(image)).any(axis=2))
    return [f"pixels that are marked as holding no data are not compared: {count:,}"] if count else []


def _write_png(overlay: np.ndarray, path: Path) -> None:
    from PIL import Image

    Image.fromarray(np.rint(overlay * 255).astype(np.uint8)).save(path, compress_level=3)
