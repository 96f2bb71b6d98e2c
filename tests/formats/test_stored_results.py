import dataclasses
import json
from importlib import import_module
from pathlib import Path

import numpy as np
import pytest

import wherediff as wd
from wherediff import store
from wherediff.store.schema import RECORDS

HERE = Path(__file__).parent


def expected(version):
    return json.loads((HERE / str(version) / "expected.json").read_text())


@pytest.mark.parametrize(
    ("version", "name"),
    [
        (version, name)
        for version in sorted(path.parent.name for path in HERE.glob("*/expected.json"))
        for name in expected(version)
        if name != "fields"
    ],
)
def test_every_version_opens_whole(version, name, tmp_path):
    result, values = wd.load(HERE / str(version) / f"{name}.h5"), expected(version)[name]
    if descriptions := values.pop("descriptions", None):
        assert result.regions["description"].tolist() == [str(rule) for rule in result.rules] == descriptions
        assert np.array_equal(result.assign(result.preview.values), result.preview.region)
    assert {field: getattr(result, field) for field in values} == values
    result.report(tmp_path / "report.html")
    assert "</html>" in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_a_changed_record_needs_a_new_format_version():
    promised = expected(store.FORMAT_VERSION)["fields"]
    assert {kind: RECORDS[kind].members.split() for kind in promised} == promised


@pytest.mark.parametrize("kind", RECORDS)
def test_the_schema_stores_every_field(kind):
    cls = getattr(import_module(f"wherediff.{RECORDS[kind].module}"), kind)
    assert {field.name for field in dataclasses.fields(cls)} == set(RECORDS[kind].members.split())
