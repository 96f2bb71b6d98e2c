"""The methods of `two_sample_test`."""

from collections.abc import Iterator

from wherediff.checks import as_level
from wherediff.experiments.sweeps.parts import DEFAULT_ALPHA, Draw, Measures, Settings
from wherediff.twosample.api import METHODS, two_sample_test

MEASURES = ("rejected", "pvalue", "statistic")


def parameters(name: str) -> list[str]:
    return ["alpha", "n_resamples", *METHODS[name][2]]


def modules(name: str) -> list[str]:
    return [f"wherediff.twosample.{METHODS[name][0]}"]


def measure(name: str, draw: Draw, cells: list[Settings], seed: int) -> Iterator[tuple[int, Measures]]:
    """Test once for all the cells that differ only in `alpha`."""
    x, y, design = draw.x, draw.y, draw.design
    if name == "auto":  # it encodes tables itself
        (x, y), design = draw.tables, {role: column for role, column in draw.roles.items() if role != "columns"}
        if chosen := draw.roles.get("columns"):
            x, y = (table[list(dict.fromkeys([*chosen, *design.values()]))] for table in draw.tables)
    tested: dict[str, Measures] = {}
    for index, cell in enumerate(cells):
        options = dict(cell)
        alpha = as_level(options.pop("alpha", DEFAULT_ALPHA))
        if (key := repr(options)) not in tested:
            test = two_sample_test(x, y, method=name, rng=seed, **design, **options)
            tested[key] = {"pvalue": test.pvalue, "statistic": test.statistic}
        yield index, {"rejected": tested[key]["pvalue"] <= alpha, **tested[key]}
