"""What each channel of an FCS file measures, and on which scale."""

import math
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

#: About the spread of unstained cells, on each kind of instrument's scale.
COFACTORS = {"mass": 5.0, "fluorescence": 150.0}
#: The same for linear fluorescence by the bits of its range: up to 12, up to 14, up to 20, and more.
_BY_RANGE = ((12, 1.0), (14, 5.0), (20, COFACTORS["fluorescence"]), (math.inf, 6000.0))
#: A log amplifier's cofactor, in multiples of its lowest value.
_ABOVE_LOG_ZERO = 5

_MASS_INSTRUMENT = re.compile(r"cytof|dvs|helios|fluidigm", re.IGNORECASE)
_MASS_DETECTOR = re.compile(r"[\d)]D[id]$")
_LOG_DETECTOR = re.compile(r"\blog\b", re.IGNORECASE)
_CLOCK = re.compile(r"time([\W_].*|stamp|\d)?|t[lm]sw|hdr-t", re.IGNORECASE)
_COUNTER = re.compile(r"(event|cell)s?[\W_]*(#|no\.?|num|number|count|id|index)|events?", re.IGNORECASE)
_BARCODE = re.compile(r"(.*[\W_])?(bc|barcode)[\W_]?\d*", re.IGNORECASE)
_SHAPE_DETECTOR = re.compile(
    r"(fsc?|ssc?)\d*([\W_].*)?|.*-w|(event|cell)[\W_]?length|center|offset|residual", re.IGNORECASE
)
#: Also sought in a marker, since some instruments number their detectors and name the scatter there.
_SHAPE_WORD = re.compile(
    r"(?<![a-z])((uv|yg|[vbry]|violet|blue|red)?[fsb]sc\d?|scatter|light ?loss|(pulse)?width)(?![a-z\d])", re.IGNORECASE
)
_EXPORTED = re.compile(r"(?:fj)?comp[\W_]+(.+)|(.+?)[\W_]+comp(?:ensated)?\)?|<(.+)>", re.IGNORECASE)


@dataclass(frozen=True)
class Channel:
    """One parameter of an FCS file."""

    detector: str
    marker: str
    range: float
    decades: float
    log_zero: float
    gain: float
    top: float  # the top of its linear scale

    @classmethod
    def of(cls, keywords: Mapping[str, str], number: int) -> Channel:
        name, marker, span, amplifier, gain = (keywords.get(f"p{number}{key}", "") for key in "nsreg")
        decades, log_zero = map(float, (amplifier or "0,0").split(","))
        detector = name or f"P{number}"
        top = keywords.get(f"flowcore_p{number}rmax") or span  # flowCore notes it when it undoes a log amplifier
        return cls(detector, marker or detector, _size(span), decades, log_zero or 1, float(gain or 1), _size(top))

    @property
    def logarithmic(self) -> bool:
        """Whether a log amplifier recorded it, even if the values were made linear before they were saved."""
        return self.decades > 0 or bool(_LOG_DETECTOR.search(self.detector))

    @property
    def compensated_from(self) -> str | None:
        """The detector of which it is a compensated copy, if it is named as FlowJo and others name those."""
        exported = _EXPORTED.fullmatch(self.detector)
        return exported[exported.lastindex or 0] if exported else None

    @property
    def is_shape(self) -> bool:
        """Whether it measures scatter or the shape of the pulse, and no marker."""
        named = _SHAPE_DETECTOR.fullmatch(self.compensated_from or self.detector)
        return bool(named or _SHAPE_WORD.search(f"{self.detector} {self.marker}"))

    def bookkeeping(self, mass: bool) -> str:
        """Say what it is, if it labels the file and not the cell."""
        if _CLOCK.fullmatch(self.detector):
            return "the time of acquisition"
        if _COUNTER.fullmatch(self.detector):
            return "an event counter"
        return "a barcode, which labels the sample" if mass and _BARCODE.fullmatch(self.marker) else ""


def _size(word: str) -> float:
    """Return a channel's range, or 0 for a word such as NA."""
    return float(word) if re.fullmatch(r"[\d.]+([eE]\+?\d{1,2})?", word) else 0.0


def is_mass(instrument: str, channels: Sequence[Channel]) -> bool:
    """Say whether a mass cytometer recorded the channels."""
    return bool(_MASS_INSTRUMENT.search(instrument)) or any(_MASS_DETECTOR.search(c.detector) for c in channels)


def default_cofactor(instrument: str, channels: Sequence[Channel]) -> tuple[float, str]:
    """Return the cofactor that suits the channels' scale, and a name for that scale.

    It rests on what the instrument declares and never on the events, so that all its files get the same one.
    """
    if is_mass(instrument, channels):
        return COFACTORS["mass"], "mass cytometry"
    markers = [channel for channel in channels if not (channel.is_shape or channel.bookkeeping(False))]
    if amplified := [channel.log_zero for channel in markers or channels if channel.logarithmic]:
        return float(f"{_ABOVE_LOG_ZERO * min(amplified):.1g}"), f"a log amplifier that starts at {min(amplified):g}"
    tops = Counter(_full_scale(channel.top) for channel in markers)
    top = next((top for top, count in tops.items() if 2 * count > len(markers)), 0)
    if not top or "accuri" in instrument.lower():  # its 24 bits reach further up, from the usual background
        return COFACTORS["fluorescence"], "fluorescence cytometry"
    return next(cofactor for bits, cofactor in _BY_RANGE if math.log2(top) <= bits), f"a range of {top:,}"


def _full_scale(top: float) -> int:
    """Return the power of 2 or 10 that a range stands for, or 0: some exporters write a file's largest value."""
    powers = (base ** round(math.log(top, base)) for base in (2, 10)) if top >= 999 else ()
    return next((power for power in powers if abs(top - power) <= 1), 0)
