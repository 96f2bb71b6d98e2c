"""Peaks, saddles and persistent clusters of a height function on a graph."""

from wherediff.landscape.morse import MorseComplex
from wherediff.landscape.queries import Landscape

__all__ = ["Landscape", "MorseComplex"]
