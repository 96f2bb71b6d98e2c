import hashlib
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest

from wherediff import InputError
from wherediff.datasets.fetch import fetch

CONTENT = b"six bands"
SHA256 = hashlib.sha256(CONTENT).hexdigest()


@pytest.fixture
def address(tmp_path, monkeypatch):
    """The address of a loopback server that has the file `scene`."""
    monkeypatch.delenv("WHEREDIFF_DATA", raising=False)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    (tmp_path / "served").mkdir()
    (tmp_path / "served" / "scene").write_bytes(CONTENT)
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path / "served")) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def test_a_file_that_the_data_folder_lacks_is_downloaded(address, tmp_path, monkeypatch):
    monkeypatch.setenv("WHEREDIFF_DATA", str(tmp_path))
    fetch(f"{address}/scene", SHA256, tmp_path / "out" / "scene", local="absent")
    assert (tmp_path / "out" / "scene").read_bytes() == CONTENT


def test_the_data_folder_comes_first_and_is_checked_too(address, tmp_path, monkeypatch):
    monkeypatch.setenv("WHEREDIFF_DATA", str(tmp_path))
    fetch(f"{address}/absent", SHA256, tmp_path / "copy", local="served/scene")
    assert (tmp_path / "copy").read_bytes() == CONTENT
    with pytest.raises(InputError, match="served/scene has the SHA-256"):
        fetch(f"{address}/absent", "0" * 64, tmp_path / "copy", local="served/scene")


@pytest.mark.parametrize(
    ("name", "sha256", "message"), [("scene", "0" * 64, "not the expected"), ("absent", SHA256, "404.*WHEREDIFF_DATA")]
)
def test_a_failed_download_leaves_nothing(address, tmp_path, name, sha256, message):
    with pytest.raises(InputError, match=message):
        fetch(f"{address}/{name}", sha256, tmp_path / "out" / "scene", local="scene")
    assert not list((tmp_path / "out").iterdir())
