"""The records of format version 1, as those of version 2.

Version 1 had a feature for each level of a category and for each column's gaps. Those become one feature a column,
whose codes put every row where it was, so `assign` gives what it gave. What it did not compute is NaN, or empty.
"""

from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

import numpy as np
import pandas as pd

from wherediff.store.records import Plain

Old = SimpleNamespace


def migrated(record: Plain) -> Plain | Old:
    """Return a record whose members have been through here as version 2 has it."""
    old = Old(**record.members)
    if record.kind in _AS_THEY_ARE:
        return old
    return record.changed(**_NEW_MEMBERS[record.kind](old)) if record.kind in _NEW_MEMBERS else record


def _transform(old: Old) -> Plain:
    features, centre, spread, codes = [], [], [], []
    for column in dict.fromkeys(each.column for each in old.features):
        own = [index for index, each in enumerate(old.features) if each.column == column]
        parts = [old.features[index] for index in own]
        is_number, levels = parts[0].kind == "number", _levels(parts)
        # Each state's answers to the old yes-or-no features: the levels, an unknown level, and a gap.
        states = [("level", level) for level in levels] + [("value" if is_number else "rare", None), ("missing", None)]
        answers = np.array([[(part.kind, part.level) == state for part in parts] for state in states], float)
        if parts[0].other_level is not None:
            answers[2:] = old.centre[own]
        kind = "number" if is_number else "category"
        features.append(Plain("Feature", {"column": column, "kind": kind, "levels": levels, "embedding": None}))
        centre.append(old.centre[own[0]] if is_number else 0)
        spread.append(old.spread[own[0]] if is_number else 1)
        codes.append(((answers - old.centre[own]) / old.spread[own])[:, int(is_number) :].astype(np.float32))
    scales = {"centre": np.array(centre, float), "spread": np.array(spread, float), "bounded": old.bounded}
    return Plain("Transform", {"features": tuple(features), "codes": tuple(codes), **scales})


def _levels(parts: list[Old]) -> tuple[str, ...]:
    return tuple(level for part in parts for level in (part.level, part.other_level) if level is not None)


def _rule(old: Old, transform: Plain, *, exact: bool) -> Plain:
    """A gap met "is not this level". A rule that is only shown does not say so."""
    conditions, columns = [], [feature["column"] for feature in transform["features"]]
    for each in old.conditions:
        index, part = columns.index(each.feature.column), each.feature
        feature = transform["features"][index]
        levels: tuple[int, ...] = ()
        gaps = False
        if part.kind == "number":
            operator = ">" if each.above else "<="
        elif part.kind == "missing":
            operator, gaps = "in" if each.above else "not in", each.above
        elif part.other_level is not None:
            operator, levels = "in", (0 if each.above else 1,)
        else:
            rare = part.kind == "rare"
            operator, gaps = "in" if each.above != rare else "not in", exact and not each.above
            levels = tuple(range(len(feature["levels"]))) if rare else (feature["levels"].index(part.level),)
        term = Plain("Term", {"feature": index, "other": None, "operator": "-", "factor": 1.0})
        members = {"term": term, "features": (feature,), "operator": operator, "value": each.cut}
        conditions.append(Plain("Condition", members | {"levels": levels, "gaps": gaps}))
    return Plain("Rule", {"conditions": tuple(conditions)})


def _atlas(old: Old, count: int) -> Plain:
    transform, areas = _transform(old.transform), []
    for region in range(count):
        rule = _rule(old.rules.get(region, Old(conditions=())), transform, exact=True)
        holders = [number for number, mosaic in enumerate(old.mosaics) if (mosaic.regions == region).any()]
        mosaic = None if region in old.rules else next(iter(holders), 0)
        tiles = None if mosaic is None else np.flatnonzero(old.mosaics[mosaic].regions == region)
        areas.append(Plain("Area", {"rule": rule, "mosaic": mosaic, "tiles": tiles, "planes": None}))
    mosaics = [Plain("Mosaic", vars(each)) for each in old.mosaics]
    return Plain(
        "Atlas", {"transform": transform, "input_columns": old.input_columns, "areas": areas, "mosaics": mosaics}
    )


def _located(old: Old) -> dict[str, Any]:
    atlas, separating = _atlas(old.atlas, len(old.regions)), old.left_out["kind"] == "separating"
    changed = old.left_out[separating].rename(columns={"reason": "detail"}).reset_index(drop=True)
    kinds = ["constant" if detail.startswith("always") else "emptied" for detail in changed["detail"]]
    unknown = dict.fromkeys(["fold_low", "fold_high", "rule_n_x", "rule_n_y"], np.nan) | {"query": "", "shifted": ""}
    return {
        "settings": old.settings | {"method": "permutations"},
        "regions": old.regions.assign(description=old.regions["description"].replace("most rows", ""), **unknown),
        "left_out": old.left_out[~separating].reset_index(drop=True),
        "column_changes": changed.assign(kind=kinds)[["column", "kind", "detail"]],
        "rules": [_rule(rule, atlas["transform"], exact=False) for rule in old.rules],
        "atlas": atlas,
        "shifts": pd.DataFrame(),
        "makeup": pd.DataFrame(),
        "example_rows": pd.DataFrame({"region": np.zeros(0, int)}),
    }


def _comparison(old: Old) -> dict[str, Any]:
    new = _located(old)
    shares = {"x": old.regions["n_x"] / old.n_x, "y": old.regions["n_y"] / old.n_y}
    assumed = "The given blocks" if old.settings["blocks"] else "The rows"
    return new | {
        "settings": new["settings"] | {"dependence": f"{assumed} were taken to be independent."},
        "regions": new["regions"].assign(share_x=shares["x"], share_y=shares["y"]),
        "sizes": {"x": old.n_x, "y": old.n_y},
        "shares": pd.DataFrame(shares).T,
        "points": old.points.assign(log2_ratio=np.nan),
        "features": old.features.assign(jsd_bits=np.nan, jsd_alone=np.nan),
    }


def _cohort(old: Old) -> dict[str, Any]:
    untested = {name: pd.DataFrame() for name in ("features", "abundance", "state", "type_shares", "signatures")}
    unplaced = {"points": None, "preview_log2_ratio": np.zeros(0)}
    new, groups = _located(old), dict(zip(old.subjects["sample"], old.subjects["group"], strict=True))
    new["settings"] |= {"levels": [groups["x"], groups["y"]]}
    return new | untested | unplaced | {"subjects": old.subjects.assign(individual=None)}


def _tensors(old: Old) -> dict[str, Any]:
    """Each kernel was tested alone, so Bonferroni's bound joins the two."""
    pvalue = min(1.0, 2 * min(test["pvalue"] for test in old.tests.values()))
    pvalues = (2 * np.min([test["pvalues"] for test in old.tests.values()], axis=0)).clip(pvalue, 1)
    places, level = old.references // old.settings["step"], old.in_y.astype(int)
    region = _touching_sets(places, pvalues, old.settings["alpha"])
    marks = pd.Series(pvalues)[region >= 0].groupby(region[region >= 0])
    peaks, sizes = marks.idxmin().to_numpy(int), marks.size().to_numpy()
    regions = {"region": region[peaks], "contrast": old.levels[1], "n_references": sizes, "pvalue": pvalues[peaks]}
    where = pd.DataFrame(old.references[peaks], columns=["i", "j", "k"])
    where[["x", "y", "z"]] = old.references[peaks] @ old.affine[:3, :3].T + old.affine[:3, 3]
    files = {"subject": old.subjects, "group": np.take(old.levels, level), "sample": np.where(old.in_y, "y", "x")}
    exhaustive = old.n_labellings <= old.settings["n_resamples"]
    return {
        "settings": old.settings | {"method": "permutations", "exhaustive": exhaustive, "trend": False, "notes": []},
        "pvalue": pvalue,
        "smallest_pvalue": min(1.0, 2 * old.smallest_pvalue),
        "pvalues": pvalues,
        "region": region,
        "regions": pd.DataFrame(regions).join(where).assign(fa_shift=np.nan, md_shift=np.nan),
        "measures": pd.DataFrame({"region": np.zeros(0, int), "subject": np.zeros(0, str), "fa": [], "md": []}),
        "subjects": pd.DataFrame(files).assign(individual=None, pair=None, stratum=None, level=level),
        "left_out": pd.DataFrame(columns=["kind", "column", "sample", "count", "reason"]).astype({"count": int}),
    }


def _touching_sets(places: np.ndarray, pvalues: np.ndarray, alpha: float) -> np.ndarray:
    """Number the sets of significant places that touch, the clearest first. The other places get -1."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components
    from scipy.spatial import KDTree

    chosen = np.argsort(pvalues, kind="stable")[: np.count_nonzero(pvalues <= alpha)]
    pairs = KDTree(places[chosen]).query_pairs(1, p=np.inf, output_type="ndarray")
    links = coo_array((np.ones(len(pairs)), pairs.T), shape=(len(chosen), len(chosen)))
    region = np.full(len(places), -1)
    region[chosen] = pd.factorize(connected_components(links, directed=False)[1])[0]
    return region


#: Parts that their result converts, and stages of the workflow that no longer exist. Their members are attributes.
_AS_THEY_ARE = {"Atlas", "Condition", "Feature", "Mosaic", "Rule", "Transform", "CohortPlan", "Study"}
_NEW_MEMBERS: dict[str, Callable[[Old], dict[str, Any]]] = {
    "CohortComparison": _cohort,
    "Comparison": _comparison,
    "ImageComparison": lambda old: {"change": None},
    "Preview": lambda old: {"sides": {}},
    "TensorComparison": _tensors,
}
