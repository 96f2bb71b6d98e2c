"""The methods of `two_sample_test`."""

from collections.abc import Iterator
from typing import Literal

from wherediff.experiments.sweeps.kinds import Kinds, options_of
from wherediff.experiments.sweeps.parts import DEFAULT_ALPHA, Draw, Measures, Settings
from wherediff.kernels.references import SAMPLERS
from wherediff.plumbing.checks import as_level
from wherediff.settings import SCALES
from wherediff.twosample.api import METHODS, two_sample_test

MEASURES = ("rejected", "pvalue", "statistic")
#: Where the function's own annotation is missing, or lets any text through.
_NARROWER = {
    "alpha": float,
    "scale": Literal[SCALES] | None,
    "sampler": Literal[SAMPLERS] | None,
    "references": int | list[list[float]] | None,
    "covariances": list[list[float | list[float]]] | None,
}


def parameters(name: str) -> Kinds:
    kinds = options_of(two_sample_test) | _NARROWER
    return {option: kinds[option] for option in ("alpha", "n_resamples", *METHODS[name][2])}


def modules(name: str) -> list[str]:
    return [f"wherediff.twosample.{METHODS[name][0]}"]


def measure(name: str, draw: Draw, scenarios: list[Settings], seed: int) -> Iterator[tuple[int, Measures]]:
    """Test once for all the scenarios that differ only in `alpha`."""
    x, y, design = draw.x, draw.y, draw.design
    if name == "auto":  # it encodes tables itself
        (x, y), design = draw.tables, {role: column for role, column in draw.roles.items() if role != "columns"}
        if chosen := draw.roles.get("columns"):
            x, y = (table[list(dict.fromkeys([*chosen, *design.values()]))] for table in draw.tables)
    tested: dict[str, Measures] = {}
    for index, scenario in enumerate(scenarios):
        options = dict(scenario)
        alpha = as_level(options.pop("alpha", DEFAULT_ALPHA))
        if (key := repr(options)) not in tested:
            test = two_sample_test(x, y, method=name, rng=seed, **design, **options)
            tested[key] = {"pvalue": test.pvalue, "statistic": test.statistic}
        yield index, {"rejected": tested[key]["pvalue"] <= alpha, **tested[key]}
