"""Write the current format version's fixtures, from simulated data. An existing version is never rewritten."""

import dataclasses
import json
import pkgutil
from importlib import import_module
from pathlib import Path

import numpy as np
import pandas as pd

import wherediff as wd
from wherediff import store


def stored_fields():
    """Return the fields of every class that can be stored."""
    for module in pkgutil.walk_packages(wd.__path__, "wherediff."):
        if not module.name.endswith("__main__"):
            import_module(module.name)
    return {name: [field.name for field in dataclasses.fields(cls)] for name, cls in sorted(store._RECORDS.items())}


def results():
    rng = np.random.default_rng(0)
    x, y = (pd.DataFrame(rng.normal(size=(150, 7)), columns=list("abcdefg")).assign(kind="old") for _ in range(2))
    x.loc[:39, "kind"], x.loc[149, "a"] = "new", np.nan
    turn = rng.uniform(0, 3, 50)
    y.loc[:49, ["a", "b"]] = 3.5 * np.column_stack([np.cos(turn), np.sin(turn)])
    y.loc[50:99, "c"] = 0.5  # a spike, which a rule outlines better than cells do
    subjects = [rng.normal(size=(30, 2)) + 3 * (number % 2) for number in range(10)]
    before, after = rng.integers(100, size=(2, 12, 12), dtype=np.uint8)
    after[3:8, 3:8] = 255
    return {
        "comparison": wd.compare(x, y, n_resamples=199),
        "cohort": wd.compare_cohort(subjects, np.arange(10) % 2, n_references=5),
        "images": wd.compare_images(before, after),
    }


if __name__ == "__main__":
    folder = Path(__file__).parent / str(store.FORMAT_VERSION)
    folder.mkdir()
    expected = {"fields": stored_fields()}
    for name, result in results().items():
        result.save(folder / f"{name}.h5")
        expected[name] = {field: getattr(result, field) for field in ("pvalue", "jsd") if hasattr(result, field)}
        if hasattr(result, "regions"):
            expected[name]["descriptions"] = result.regions["description"].tolist()
    (folder / "expected.json").write_text(json.dumps(expected, indent=1) + "\n")
