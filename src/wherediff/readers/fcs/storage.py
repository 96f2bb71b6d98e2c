"""The segments of an FCS file: its keywords, and its events as they are stored."""

import math
import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import BinaryIO

import numpy as np

from wherediff.plumbing.checks import InputError
from wherediff.readers.table import check_size, reading

_HEADER_BYTES = 58
_WIDTHS = {"I": range(8, 65, 8), "F": (32,), "D": (64,)}


class Storage:
    """Where and how the events of a file's first data set are kept.

    Attributes
    ----------
    keywords : dict
        Those of the primary and the supplemental text, in lower case and without the dollar sign.
    kinds : list of str
        Each channel's type: "I" for integers, "F" or "D" for floats.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        with path.open("rb") as file:
            self._version, header_span, self.keywords = _data_set(file, 0)
            self.n_events, n_channels = int(self.keywords["tot"]), int(self.keywords["par"])
            check_size(path, self.n_events, n_channels)
            self.notes = self._check_further_data(file)
        numbers = range(1, n_channels + 1)
        self.kinds = [(self.keywords.get(f"p{n}datatype") or self.keywords["datatype"]).upper() for n in numbers]
        self._bits = [int(bits) if (bits := self.keywords[f"p{n}b"]).isdigit() else 0 for n in numbers]
        self._order = self._byte_order()
        self._row_type = self._find_row_type()
        self._start = self._data_start(header_span)

    def _check_further_data(self, file: BinaryIO) -> list[str]:
        """Refuse several data sets, except in an LMD file: it has the same events as FCS 2.0 and again as FCS 3."""
        following = int(self.keywords.get("nextdata") or 0)
        if not following:
            return []
        version, _, second = _data_set(file, following)
        same_events = self._version < "FCS3" <= version and int(second["tot"]) == self.n_events
        if not same_events or int(second.get("nextdata") or 0):
            raise InputError(f"{self.path} holds several data sets; export each as its own FCS file")
        return ["the first of the file's two data sets is used"]

    def _unreadable(self, problem: str) -> InputError:
        return InputError(f"{self.path} stores {problem}, which cannot be read; export it again as FCS 3.1")

    def _byte_order(self) -> str:
        digits = re.findall(r"\d", self.keywords["byteord"])
        if digits not in (sorted(digits), sorted(digits, reverse=True)):
            raise self._unreadable(f"values in the byte order {self.keywords['byteord']}")
        return "<" if digits == sorted(digits) else ">"

    def _find_row_type(self) -> np.dtype:
        if self.keywords.get("mode", "L").upper() != "L":
            raise self._unreadable("histograms")
        fields = []
        for kind, bits in zip(self.kinds, self._bits, strict=True):
            if bits not in _WIDTHS.get(kind, ()):
                raise self._unreadable(f"{bits}-bit values" if kind in _WIDTHS else "ASCII values")
            native = f"{self._order}{'u' if kind == 'I' else 'f'}{bits // 8}"
            fields.append(("", native if bits in (8, 16, 32, 64) else f"({bits // 8},)u1"))
        return np.dtype(fields)

    def _data_start(self, header_span: tuple[int, int]) -> int:
        """Trust an offset only if it leaves room for exactly the declared events. The end is often off by one."""
        needed, size = self.n_events * self._row_type.itemsize, self.path.stat().st_size
        spans = (header_span, _span(self.keywords, "data"))
        starts = {start for start, stop in spans if start and abs(stop + 1 - start - needed) <= 1}
        if not self.n_events:
            raise InputError(f"{self.path} holds no events")
        if len(starts) != 1 or min(starts) + needed > size:
            raise InputError(
                f"{self.path} is damaged or cut short: it declares {self.n_events:,} events, "
                "which do not fit its data offsets; export it again"
            )
        return starts.pop()

    def events(self, ranges: list[float]) -> np.ndarray:
        """Return a row of floats a channel. An integer's bits above its range are the instrument's flags."""
        with reading(self.path, "FCS"):
            stored = np.fromfile(self.path, self._row_type, self.n_events, offset=self._start)
        events = np.empty((len(ranges), self.n_events))
        for values, field, bits, top in zip(events, self._row_type.names or (), self._bits, ranges, strict=True):
            counts = stored[field]
            if counts.ndim == 2:  # a width that NumPy lacks, such as 24 bits
                weights = 256 ** np.arange(counts.shape[1], dtype=np.uint64)
                counts = counts @ (weights if self._order == "<" else weights[::-1])
            if counts.dtype.kind == "u" and 1 < top < 2**bits:
                counts = counts & (2 ** math.ceil(math.log2(top)) - 1)
            values[:] = counts
        return events


def _data_set(file: BinaryIO, offset: int) -> tuple[str, tuple[int, int], dict[str, str]]:
    """Return a data set's version, the offsets of its events according to its header, and its keywords."""
    file.seek(offset)
    header = file.read(_HEADER_BYTES)
    if not header.startswith(b"FCS"):
        raise ValueError("a header is missing")
    text_start, text_stop, *events = (int(header[at : at + 8].strip() or 0) for at in range(10, 42, 8))
    text = _segment(file, offset + text_start, offset + text_stop)
    keywords = _keywords(text)
    start, stop = _span(keywords, "stext")
    if start:
        supplement = _segment(file, offset + start, offset + stop)
        if supplement[:1] == text[:1]:  # Partec's instruments keep a ZIP archive here instead
            keywords = _keywords(supplement) | keywords
    return header[:6].decode(), (events[0], events[1]), keywords


def _span(keywords: Mapping[str, str], segment: str) -> tuple[int, int]:
    return int(keywords.get(f"begin{segment}") or 0), int(keywords.get(f"end{segment}") or 0)


def _segment(file: BinaryIO, start: int, stop: int) -> bytes:
    if not 0 < start <= stop + 1 or stop > file.seek(0, os.SEEK_END):
        raise ValueError("its keywords lie outside the file")
    file.seek(start)
    return file.read(stop + 1 - start)


def _keywords(segment: bytes) -> dict[str, str]:
    """Parse a text segment. A doubled delimiter is a literal one in a value, and an empty value after a keyword."""
    delimiter = segment[:1]
    pair = rb"([^D]++)D((?:[^D]|DD)*+)(?:D|\Z)|[^D]+".replace(b"D", b"\\x%02x" % segment[0])
    # The last alternative takes any padding in one step.
    return {
        _decoded(key).lower().replace("$", ""): _decoded(value.replace(delimiter * 2, delimiter))
        for key, value in re.findall(pair, segment[1:])
        if key
    }


def _decoded(word: bytes) -> str:
    """FCS 3.1 prescribes UTF-8, and older files use Latin-1."""
    try:
        return word.decode().strip()
    except UnicodeDecodeError:
        return word.decode("latin-1").strip()
