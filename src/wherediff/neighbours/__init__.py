"""The one neighbour search, and the collapse of duplicate rows that goes before it."""

from wherediff.neighbours.distinct import distinct_rows
from wherediff.neighbours.nearest import nearest_neighbours, search

__all__ = ["distinct_rows", "nearest_neighbours", "search"]
