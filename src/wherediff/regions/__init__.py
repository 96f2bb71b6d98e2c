"""Where the samples differ: seeds from the scan, outlines from the landscape, and rules that describe them."""

from wherediff.regions.extent import Outliner
from wherediff.regions.labels import Labels
from wherediff.regions.populations import by_population
from wherediff.regions.search import MAX_REGIONS, Found, grow_regions
from wherediff.scan import Scan


def find_regions(scan: Scan, outliner: Outliner, labels: Labels, alpha: float) -> list[Found]:
    """Return disjoint regions, each with a neighbourhood whose adjusted p-value is at most alpha."""
    grown = grow_regions(scan, outliner, labels, alpha)
    parts = [part for whole in grown for part in by_population(whole, scan, outliner, alpha)]
    return parts if len(parts) <= MAX_REGIONS else grown
