"""Cytometry files, from stored counts to compensated markers on an arcsinh scale."""

import array
import math
from collections import Counter
from numbers import Real
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from wherediff.plumbing.checks import InputError, as_points
from wherediff.readers.cells import as_codes, without_codes
from wherediff.readers.fcs.channels import COFACTORS, Channel, default_cofactor, is_mass
from wherediff.readers.fcs.spillover import find_unmixing
from wherediff.readers.fcs.storage import Storage
from wherediff.readers.options import Options
from wherediff.readers.table import Table, listed, reading, tidy_names
from wherediff.store import StrPath, replacing

if TYPE_CHECKING:
    import pandas as pd

__all__ = ["COFACTORS", "Panel", "read_fcs", "write_fcs"]


class Panel:
    """An FCS file's columns and their treatment under some options, from its keywords alone."""

    def __init__(self, path: Path, options: Options) -> None:
        self.path, self.options = path, options
        with reading(path, "FCS; it is damaged or cut short", LookupError):
            self.storage = Storage(path)
            self.keywords = self.storage.keywords
            self.channels = [Channel.of(self.keywords, index + 1) for index in range(len(self.storage.kinds))]
        self.instrument = self.keywords.get("cyt", "")
        # flowCore's mark of a transform. Its other mark, "applied", means only that the values were made linear.
        self.transformed = self.keywords.get("transformation", "").lower() == "custom"
        self.exported = any(channel.compensated_from for channel in self.channels)
        self.names, self.left_out = self._columns()
        self.markers = [name for name in self.names if name not in self.left_out]

    def _columns(self) -> tuple[list[str], dict[str, str]]:
        """Return a name for each channel, and the reason for each that is left out."""
        doubles = self._doubles()
        repeats = Counter(channel.marker for channel in self.channels if channel not in doubles)
        header = []
        for channel in self.channels:
            shared = repeats[channel.marker] > (channel not in doubles)
            header.append(f"{channel.marker} ({channel.detector})" if shared else channel.marker)
        names, unused = self.options.select(self.path, header)
        named, mass = self.options.named(names), is_mass(self.instrument, self.channels)
        reasons = {
            name: doubles.get(channel) or channel.bookkeeping(mass)
            for name, channel in zip(names, self.channels, strict=True)
            if name not in named
        }
        return names, unused | {name: reason for name, reason in reasons.items() if reason}

    def _doubles(self) -> dict[Channel, str]:
        """Of a channel that is stored both raw and compensated, return the copy that was not asked for."""
        detectors = {channel.detector: channel for channel in self.channels}
        pairs = [(detectors[raw], c) for c in self.channels if (raw := c.compensated_from) and raw in detectors]
        if self.options.compensate:
            return {raw: f"the uncompensated copy of {copy.detector}" for raw, copy in pairs}
        return {copy: f"the compensated copy of {raw.detector}" for raw, copy in pairs}

    def cofactor(self) -> tuple[float, list[str]]:
        """Return the caller's cofactor, or the file's with a note on its reason."""
        chosen = self.options.cofactor
        if chosen is None and not self.transformed:
            cofactor, scale = default_cofactor(self.instrument, self.channels)
            return cofactor, [f"the cofactor is the default for {scale}"]
        if chosen is not None and not (isinstance(chosen, Real) and 0 <= float(chosen) < math.inf):
            raise InputError(f"cofactor must be a positive number, or 0 for no arcsinh, not {chosen!r}")
        return float(chosen or 0), []

    def unmixing(self) -> tuple[list[int], np.ndarray] | None:
        """Return the channels to compensate and the inverse of their spillover, or None if there are none."""
        if not self.options.compensate or self.transformed or self.exported:
            return None
        try:
            return find_unmixing(self.keywords, self.channels)
        except ValueError as error:
            raise InputError(
                f"{self.path}: its spillover matrix cannot be applied ({error}). "
                "Turn the compensate option off to use the values as stored"
            ) from None

    def treatment(self) -> str:
        """Describe the scale that the values end on, whoever compensated them."""
        cofactor = self.cofactor()[0]
        compensated = self.unmixing() or (self.exported and self.options.compensate and not self.transformed)
        steps = ["compensated"] if compensated else []
        return ", then ".join([*steps, f"arcsinh with cofactor {cofactor:g}"] if cofactor else steps)

    def notes(self) -> list[str]:
        """Say what is done to the events, and why."""
        notes = [*self.storage.notes, *filter(None, [self.treatment()]), *self.cofactor()[1]]
        if self.transformed:
            notes.append("flowCore has transformed the values, so the defaults neither compensate nor transform them")
        elif self.options.compensate and self.exported:
            notes.append("the channels were compensated before they were exported")
        elif self.options.compensate and "comp" in self.keywords and not self.unmixing():
            notes.append("the $COMP matrix names no detectors, so it is not applied")
        return notes

    def linear_events(self) -> np.ndarray:
        """Return a row a channel, with log amplification or else gain undone."""
        events = self.storage.events([channel.range for channel in self.channels])
        gains_undone = self.transformed or "flowcore_fcspngtransform" in self.keywords
        for values, kind, channel in zip(events, self.storage.kinds, self.channels, strict=True):
            if channel.decades > 0 and kind == "I":  # floats are linear, whatever the keyword says
                if not channel.range:
                    raise InputError(f"{self.path} gives no range for the log amplifier of {channel.detector}")
                values[:] = channel.log_zero * 10 ** (channel.decades / channel.range * values)
            elif channel.gain not in (0, 1) and not (channel.logarithmic or gains_undone):
                values /= channel.gain
            if self.options.missing:
                values[:] = without_codes(values, self.options.missing)
        return events


def read_fcs(path: Path, options: Options) -> Table:
    """Read an FCS file: linear scale, then compensation, then arcsinh of the markers."""
    import pandas as pd

    panel = Panel(path, options)
    notes, cofactor = panel.notes(), panel.cofactor()[0]
    events = panel.linear_events()
    if unmixing := panel.unmixing():
        mixed, inverse = unmixing
        events[mixed] = inverse.T @ events[mixed]
    kept = [index for index, name in enumerate(panel.names) if name not in panel.left_out]
    verbatim, linear, cofactors = options.verbatim(panel.markers), [], {}
    for index in kept if cofactor else ():
        channel, name, values = panel.channels[index], panel.names[index], events[index]
        if channel.is_shape and not channel.logarithmic:
            linear.append(name)
        elif name not in verbatim and not channel.bookkeeping(mass=False):
            np.arcsinh(values / cofactor, out=values)
            cofactors[name] = cofactor
    if linear:
        notes.append(f"scatter and pulse shape stay linear: {listed(linear)}")
    frame = pd.DataFrame((events[kept] if panel.left_out else events).T, columns=panel.markers, copy=False)
    for name in verbatim:
        frame[name] = as_codes(frame[name].to_numpy())
    return Table(
        frame, str(path), panel.left_out, tuple(notes), panel.treatment(), verbatim=verbatim, cofactors=cofactors
    )


def write_fcs(path: StrPath, frame: pd.DataFrame) -> None:
    """Write a table of numbers as an FCS 3.1 file of 32-bit floats.

    Parameters
    ----------
    path : path
    frame : DataFrame
        A row an event, on the linear scale of an instrument. Read back with the default options,
        a marker's value ``x`` becomes ``arcsinh(x / 150)``.
    """
    from flowio import create_fcs

    events = array.array("f", as_points(frame, "frame").astype(np.float32).tobytes())
    with replacing(path) as scratch, scratch.open("wb") as file:
        create_fcs(file, events, tidy_names("frame", map(str, frame.columns)))
