"""Cytometry files. flowio parses the keywords; NumPy reads the events in one call."""

import array
import math
import re
from collections import Counter
from dataclasses import dataclass
from numbers import Real
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from wherediff.checks import InputError, as_points
from wherediff.readers.table import Table, check_size, listed, reading, tidy_names
from wherediff.store import StrPath, replacing

if TYPE_CHECKING:
    import pandas as pd

#: About the spread of unstained cells on each kind of instrument.
COFACTORS = {"mass": 5.0, "log-amplified fluorescence": 5.0, "fluorescence": 150.0}

_MASS_INSTRUMENT = re.compile(r"cytof|dvs|helios|fluidigm", re.IGNORECASE)
_MASS_DETECTOR = re.compile(r"[\d)]D[id]$")
_LOG_DETECTOR = re.compile(r"\blog\b", re.IGNORECASE)
_CLOCK = re.compile(r"time([\W_].*|stamp|\d)?|t[lm]sw|hdr-t", re.IGNORECASE)
_COUNTER = re.compile(r"(event|cell)s?[\W_]*(#|no\.?|num|number|count|id|index)|events?", re.IGNORECASE)
_BARCODE = re.compile(r"(.*[\W_])?(bc|barcode)[\W_]?\d*", re.IGNORECASE)
_LINEAR = re.compile(
    r"(fsc?|ssc?)\d*([\W_].*)?|.*-w|(event|cell)[\W_]?length|width|center|offset|residual", re.IGNORECASE
)


@dataclass(frozen=True)
class Channel:
    """One parameter of an FCS file."""

    detector: str
    marker: str
    bits: int
    range: float
    decades: float
    log_zero: float
    gain: float

    @property
    def logarithmic(self) -> bool:
        """Whether a log amplifier recorded it, even if the values were made linear before they were saved."""
        return self.decades > 0 or bool(_LOG_DETECTOR.search(self.detector))


class Panel:
    """What an FCS file's keywords say about its events."""

    def __init__(self, path: Path) -> None:
        from flowio.exceptions import FlowIOException

        self.path = path
        with reading(path, "FCS; it is damaged or cut short", FlowIOException, LookupError, re.error):
            self.offsets, self.keywords = self._parse(0)
            self.n_events = int(self.keywords["tot"])
            self.channels = [self._channel(number + 1) for number in range(int(self.keywords["par"]))]
            self.notes = self._check_further_data()
            check_size(path, self.n_events, len(self.channels))
            self.row_type = self._row_type()
            self.start = self._data_start()
        repeats = Counter(channel.marker for channel in self.channels)
        self.names = tidy_names(
            path, (c.marker if repeats[c.marker] == 1 else f"{c.marker} ({c.detector})" for c in self.channels)
        )
        self.instrument = self._instrument()
        reasons = {name: self._reason_to_leave_out(c) for name, c in zip(self.names, self.channels, strict=True)}
        self.left_out = {name: reason for name, reason in reasons.items() if reason}
        self.markers = [name for name in self.names if name not in self.left_out]

    def _parse(self, offset: int) -> tuple[dict[str, Any], dict[str, str]]:
        from flowio import FlowData

        with self.path.open("rb") as file:
            parsed = FlowData(file, only_text=True, ignore_offset_discrepancy=True, nextdata_offset=offset)
        with self.path.open("rb") as file:
            file.seek(offset + parsed.header["text_start"])
            delimiter = file.read(1).decode("latin-1")
        # An empty value reads as an escaped delimiter, which glues its keyword to the next one.
        unglued = {key.rpartition(delimiter)[2]: value for key, value in parsed.text.items()}
        return parsed.header, {key: value.strip() for key, value in (unglued | parsed.text).items()}

    def _channel(self, number: int) -> Channel:
        name, marker, bits, span, amplifier, gain = (self.keywords.get(f"p{number}{key}", "") for key in "nsbreg")
        decades, log_zero = map(float, (amplifier or "0,0").split(","))
        detector = name or f"P{number}"
        bit_count = int(bits) if bits.isdigit() else 0
        return Channel(detector, marker or detector, bit_count, float(span), decades, log_zero or 1, float(gain or 1))

    def _check_further_data(self) -> list[str]:
        following = int(self.keywords.get("nextdata") or 0)
        if not following:
            return []
        second = self._parse(following)[1]
        if int(second["tot"]) != self.n_events or int(second.get("nextdata") or 0):
            raise InputError(f"{self.path} holds several data sets; export each as its own FCS file")
        return ["the first of the file's two data sets is used"]

    def _row_type(self) -> np.dtype:
        kind, mode, order = self.keywords["datatype"].upper(), self.keywords.get("mode", "L"), self.keywords["byteord"]
        digits = re.findall(r"\d", order)
        widths = {"I": (8, 16, 32, 64), "F": (32,), "D": (64,)}
        odd = {channel.bits for channel in self.channels}.difference(widths.get(kind, ()))
        if mode.upper() != "L":
            problem = "histograms"
        elif kind not in widths or any(re.fullmatch(r"p\d+datatype", key) for key in self.keywords):
            problem = "ASCII values or values of mixed types"
        elif odd:
            problem = f"{min(odd)}-bit values"
        elif digits not in (sorted(digits), sorted(digits, reverse=True)):
            problem = f"values in the byte order {order}"
        else:
            code = ("<" if digits == sorted(digits) else ">") + ("u" if kind == "I" else "f")
            return np.dtype([("", f"{code}{channel.bits // 8}") for channel in self.channels])
        raise InputError(f"{self.path} stores {problem}, which cannot be read; export it again as FCS 3.1")

    def _data_start(self) -> int:
        """Trust an offset only if it leaves room for exactly the declared events. The end is often off by one."""
        needed, size = self.n_events * self.row_type.itemsize, self.path.stat().st_size
        spans = [(self.offsets["data_start"], self.offsets["data_stop"])]
        if self.keywords.get("begindata") and self.keywords.get("enddata"):
            spans.append((int(self.keywords["begindata"]), int(self.keywords["enddata"])))
        starts = {start for start, stop in spans if start and abs(stop + 1 - start - needed) <= 1}
        if len(starts) != 1 or min(starts) + needed > size:
            raise InputError(
                f"{self.path} is damaged or cut short: it declares {self.n_events:,} events, "
                "which do not fit its data offsets; export it again"
            )
        return starts.pop()

    def _instrument(self) -> str:
        named = _MASS_INSTRUMENT.search(self.keywords.get("cyt", ""))
        if named or any(_MASS_DETECTOR.search(channel.detector) for channel in self.channels):
            return "mass"
        return "log-amplified fluorescence" if any(c.logarithmic for c in self.channels) else "fluorescence"

    def _reason_to_leave_out(self, channel: Channel) -> str:
        if _CLOCK.fullmatch(channel.detector):
            return "the time of acquisition"
        if _COUNTER.fullmatch(channel.detector):
            return "an event counter"
        if self.instrument == "mass" and _BARCODE.fullmatch(channel.marker):
            return "a barcode, which labels the sample"
        return ""

    def cofactor(self, chosen: float | None) -> float:
        """Return the caller's cofactor, or the instrument's."""
        if chosen is not None and not (isinstance(chosen, Real) and 0 <= float(chosen) < math.inf):
            raise InputError(f"cofactor must be a positive number, or 0 for no arcsinh, not {chosen!r}")
        return COFACTORS[self.instrument] if chosen is None else float(chosen)

    def unmixing(self) -> tuple[list[int], np.ndarray] | None:
        """Return the channels of the spillover matrix and its inverse, or None if there is nothing to undo."""
        count, *entries = (self.keywords.get("spillover") or self.keywords.get("spill") or "0").split(",")
        detectors = [channel.detector for channel in self.channels]
        try:
            names = [name.strip() for name in entries[: int(count)]]
            matrix = np.array(entries[len(names) :], dtype=float).reshape(len(names), len(names))
            exported = {f"Comp-{name}" for name in names}  # FlowJo's names for compensated channels
            if np.array_equal(matrix, np.eye(len(names))) or exported.intersection(detectors):
                return None
            unknown = [name for name in names if detectors.count(name) != 1]
            if unknown:
                raise ValueError(f"{listed(unknown)} is not the name of one detector")
            if not np.isfinite(matrix).all():
                raise ValueError("it holds NaN")
            return [detectors.index(name) for name in names], np.linalg.inv(matrix)
        except ValueError as error:
            raise InputError(
                f"{self.path}: its spillover matrix cannot be applied ({error}). "
                "Turn the compensate option off to use the values as stored"
            ) from None

    def treatment(self, cofactor: float | None, compensate: bool) -> str:
        """Describe the transform that these options give."""
        steps = ["compensated by the file's spillover matrix"] if compensate and self.unmixing() else []
        if self.cofactor(cofactor):
            steps.append(f"arcsinh with cofactor {self.cofactor(cofactor):g}")
        return ", then ".join(steps)

    def linear_events(self) -> np.ndarray:
        """Return a row a channel, with log amplification and gain undone."""
        with reading(self.path, "FCS"):
            stored = np.fromfile(self.path, self.row_type, self.n_events, offset=self.start)
        events = np.empty((len(self.channels), self.n_events))
        for values, field, channel in zip(events, self.row_type.names or (), self.channels, strict=True):
            counts = stored[field]
            if counts.dtype.kind == "u" and channel.range > 1:  # bits above the range are the instrument's flags
                counts = counts & (2 ** min(channel.bits, math.ceil(math.log2(channel.range))) - 1)
            values[:] = counts
            if channel.decades > 0 and counts.dtype.kind == "u":  # floats are linear, whatever the keyword says
                values[:] = channel.log_zero * 10 ** (channel.decades / channel.range * values)
            if channel.gain not in (0, 1):
                values /= channel.gain
        return events


def read_fcs(path: Path, *, cofactor: float | None, compensate: bool) -> Table:
    """Read an FCS file: linear scale, then compensation, then arcsinh of the markers."""
    import pandas as pd

    panel = Panel(path)
    treatment, scale = panel.treatment(cofactor, compensate), panel.cofactor(cofactor)
    events = panel.linear_events()
    if compensate and (unmixing := panel.unmixing()):
        mixed, inverse = unmixing
        events[mixed] = inverse.T @ events[mixed]
    kept = [index for index, name in enumerate(panel.names) if name not in panel.left_out]
    linear = []
    for index in kept if scale else ():
        channel, values = panel.channels[index], events[index]
        if _LINEAR.fullmatch(channel.detector) and not channel.logarithmic:
            linear.append(panel.names[index])
        else:
            np.arcsinh(values / scale, out=values)
    notes = [*panel.notes, *([treatment] if treatment else [])]
    if scale and cofactor is None:
        notes.append(f"the cofactor is the default for {panel.instrument} cytometry")
    if linear:
        notes.append(f"scatter and pulse shape stay linear: {listed(linear)}")
    if compensate and "comp" in panel.keywords and not panel.unmixing():
        notes.append("the $COMP matrix names no detectors, so it is not applied")
    frame = pd.DataFrame((events[kept] if panel.left_out else events).T, columns=panel.markers, copy=False)
    return Table(frame, str(path), panel.left_out, tuple(notes), treatment)


def write_fcs(path: StrPath, frame: "pd.DataFrame") -> None:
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
