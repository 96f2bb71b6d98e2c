"""Do two data sets differ, by how much, where, and in which features?"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from wherediff import report
from wherediff._version import __version__
from wherediff.plumbing import display

if TYPE_CHECKING:
    from wherediff.cohort.comparison import compare_cohort
    from wherediff.cohort.tensors import compare_tensors
    from wherediff.comparison import compare
    from wherediff.discrepancy import estimate_discrepancy, estimate_posterior
    from wherediff.images import compare_images
    from wherediff.landscape import Landscape
    from wherediff.neighbours import nearest_neighbours
    from wherediff.plumbing.checks import InputError
    from wherediff.results import load
    from wherediff.twosample.api import two_sample_test
    from wherediff.twosample.planning import samples_needed

display.backend = report

# Resolved on first use, so that `wherediff --help` does not wait for NumPy.
_HOMES = {
    "InputError": "plumbing.checks",
    "Landscape": "landscape",
    "compare": "comparison",
    "compare_cohort": "cohort.comparison",
    "compare_images": "images",
    "compare_tensors": "cohort.tensors",
    "estimate_discrepancy": "discrepancy",
    "estimate_posterior": "discrepancy",
    "load": "results",
    "nearest_neighbours": "neighbours",
    "samples_needed": "twosample.planning",
    "two_sample_test": "twosample.api",
}

__all__ = [
    "InputError",
    "Landscape",
    "__version__",
    "compare",
    "compare_cohort",
    "compare_images",
    "compare_tensors",
    "estimate_discrepancy",
    "estimate_posterior",
    "load",
    "nearest_neighbours",
    "samples_needed",
    "two_sample_test",
]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'wherediff' has no attribute {name!r}")
    return getattr(import_module(f"wherediff.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
