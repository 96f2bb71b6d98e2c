"""A few of many values, for the checks that need not read them all."""

from typing import Any

_ENOUGH = 1000


def spaced(values: Any) -> Any:
    """Return up to a thousand evenly spaced rows of an array, an index, a column or a table, in their order."""
    return values[:: len(values) // _ENOUGH + 1]
