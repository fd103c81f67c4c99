"""Downloads, from a server of our own on the loopback address."""

import hashlib
import threading
import zipfile
from dataclasses import replace
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest

from folkwalk import FolkwalkError, read
from folkwalk.data.readers import download as public


@pytest.fixture
def offer(tmp_path, monkeypatch):
    """Point "lastfm" at a file on the local server."""
    site = tmp_path / "site"
    site.mkdir()
    with zipfile.ZipFile(site / "set.zip", "w") as archive:
        archive.writestr("saves.csv", "user,item\nu,x\n")
    (site / "sign-in.zip").write_text("<html>")
    server = HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=site))
    threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
    monkeypatch.setenv("no_proxy", "127.0.0.1")

    def offer(name, sha256):
        url = f"http://127.0.0.1:{server.server_port}/{name}"
        local = replace(public.PUBLIC_SETS["lastfm"], url=url, sha256=sha256)
        monkeypatch.setattr(public, "PUBLIC_SETS", {"lastfm": local})

    yield offer
    server.shutdown()
    server.server_close()


@pytest.mark.parametrize("checked", [True, False])
def test_a_set_is_fetched_once(offer, tmp_path, checked):
    served = tmp_path / "site/set.zip"
    offer("set.zip", hashlib.sha256(served.read_bytes()).hexdigest() if checked else None)
    path = public.download("lastfm", tmp_path / "new/data")
    assert read(path).saves.rows() == [("u", "x", 1.0)]
    served.unlink()
    assert public.download("lastfm", tmp_path / "new/data") == path


@pytest.mark.parametrize(
    ("name", "sha256"), [("set.zip", "0" * 64), ("gone.zip", None), ("sign-in.zip", None)]
)
def test_a_failed_download_leaves_nothing(offer, tmp_path, name, sha256):
    offer(name, sha256)
    with pytest.raises(FolkwalkError, match="Cannot download"):
        public.download("lastfm", tmp_path / "data")
    assert not list((tmp_path / "data").iterdir())


def test_another_file_is_never_overwritten(offer, tmp_path):
    offer("set.zip", None)
    (tmp_path / "set.zip").write_text("mine")
    with pytest.raises(FolkwalkError, match="exists"):
        public.download("lastfm", tmp_path)
    assert (tmp_path / "set.zip").read_text() == "mine"


def test_an_unknown_set(tmp_path):
    with pytest.raises(FolkwalkError, match="lastfm or movielens"):
        public.download("other", tmp_path)
