import hashlib
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pytest

import wherediff as wd
from wherediff import InputError, store
from wherediff.cli import main

OLD = Path(__file__).parent / "formats/2/comparison.h5"


def test_values_come_back_as_they_went_in(tmp_path):
    table = pd.DataFrame(
        {"a/b": [1.5, np.nan], "text": ["é\0", None], "n": [1, 2], "kind": pd.Categorical(["u", "v"]), "ok": True}
    )
    table = table.assign(
        when=np.array(["2024-02-29", "NaT"], "M8[us]"), dose=pd.Categorical(["b", "a"], ["b", "a"], True)
    )
    plain = {"none": None, "inf": np.inf, "nest": [1, (2.5, "x"), {"a b": True, 3: []}], "many": list(range(12))}
    content = {"array": np.eye(2, dtype="f4"), "empty": np.zeros((0, 2)), "table": table, "plain": plain}
    store.write(tmp_path / "a.h5", content, parameters={"k": np.int64(3)}, seed=2**62)
    stored = store.read(tmp_path / "a.h5")
    assert (stored.parameters, stored.seed, stored.format_version) == ({"k": 3}, 2**62, store.FORMAT_VERSION)
    assert stored.content["plain"] == plain
    np.testing.assert_array_equal(stored.content["array"], content["array"], strict=True)
    assert stored.content["empty"].shape == (0, 2)
    pd.testing.assert_frame_equal(stored.content["table"], table)


def test_a_failed_write_leaves_the_earlier_file(tmp_path):
    store.write(tmp_path / "a.h5", 1, parameters={}, seed=0)
    with pytest.raises(TypeError):
        store.write(tmp_path / "a.h5", {"good": 2, "bad": object()}, parameters={}, seed=0)
    assert store.read(tmp_path / "a.h5").content == 1
    assert [path.name for path in tmp_path.iterdir()] == ["a.h5"]


def test_every_changed_byte_and_every_truncation_is_refused(tmp_path):
    path = tmp_path / "a.h5"
    store.write(path, 0.25, parameters={}, seed=0)
    whole = path.read_bytes()
    with path.open("r+b", buffering=0) as file:
        for place in range(len(whole)):
            file.seek(place)
            file.write(bytes([whole[place] ^ 1 << place % 8]))
            with pytest.raises(InputError, match=r"a\.h5 is truncated, damaged"):
                store.read(path)
            file.seek(place)
            file.write(whole[place : place + 1])
        assert store.read(path).content == 0.25
        for size in reversed(range(len(whole))):
            file.truncate(size)
            with pytest.raises(InputError, match=r"a\.h5 is truncated, damaged"):
                store.read(path)


def test_the_checksum_is_as_documented_and_the_file_is_plain_hdf5(tmp_path):
    store.write(tmp_path / "a.h5", np.arange(3), parameters={}, seed=0)
    whole = (tmp_path / "a.h5").read_bytes()
    assert whole[:512].rstrip(b"\0").decode() == f"wherediff sha256 {hashlib.sha256(whole[512:]).hexdigest()}\n"
    with h5py.File(tmp_path / "a.h5") as file:
        assert file["content"][:].tolist() == [0, 1, 2]


def test_the_command_takes_a_changed_pvalue_for_bad_input(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    result = wd.load(OLD)
    result.save("r.h5")
    whole, text = Path("r.h5").read_bytes(), repr(result.pvalue).encode()
    assert text in whole
    Path("r.h5").write_bytes(whole.replace(text, b"1" + text[1:], 1))
    Path("new.csv").write_text("a\n1\n")
    assert main(["apply", "r.h5", "new.csv", "--out", "out"]) == 2
    assert "r.h5 is truncated, damaged" in capsys.readouterr().err


def test_a_file_without_a_checksum_must_be_old_and_of_its_full_length(tmp_path, monkeypatch):
    path = tmp_path / "a.h5"
    path.write_bytes(OLD.read_bytes()[:-1])
    with pytest.raises(InputError, match="truncated"):
        store.read(path)
    monkeypatch.setattr(store, "FORMAT_VERSION", 3)
    store.write(path, 1, parameters={}, seed=0)
    path.write_bytes(path.read_bytes()[512:])
    with pytest.raises(InputError, match="checksum is missing"):
        store.read(path)


def test_a_newer_file_is_named(tmp_path, monkeypatch):
    with monkeypatch.context() as later:
        later.setattr(store, "FORMAT_VERSION", store.FORMAT_VERSION + 1)
        store.write(tmp_path / "a.h5", 1, parameters={}, seed=0)
    with pytest.raises(InputError, match=r"a\.h5 has format version .* upgrade"):
        store.read(tmp_path / "a.h5")


@pytest.mark.parametrize("kind", ["list", "array", "Comparisom"])
def test_damage_that_shows_in_an_old_file_is_bad_input(tmp_path, kind):
    with h5py.File(OLD.copy(tmp_path / "a.h5"), "r+") as file:
        file["content/pvalue" if kind == "list" else "content"].attrs["kind"] = kind
    with pytest.raises(InputError, match="damaged"):
        store.read(tmp_path / "a.h5")
