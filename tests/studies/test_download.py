"""Downloads, against a server on loopback."""

import hashlib
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pooch
import pytest

from relpos.studies import corpora as download

NAME, CONTENT = "multi30k/val.lc.norm.tok.en", b"a dog runs .\n" * 1000


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append(self.path)
        self.send_response(200)
        self.send_header("Content-Length", str(len(CONTENT)))
        self.end_headers()
        self.wfile.write(self.server.body)

    def do_CONNECT(self):
        self.send_error(407)

    def log_message(self, *arguments):
        pass


@pytest.fixture
def server(monkeypatch, tmp_path):
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests, server.body = [], CONTENT
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        monkeypatch.delenv("RELPOS_DATA", raising=False)
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setitem(
            download.ADDRESSES, "multi30k", f"http://127.0.0.1:{server.server_port}/"
        )
        monkeypatch.setitem(download.SHA256, NAME, hashlib.sha256(CONTENT).hexdigest())
        monkeypatch.setattr(pooch, "os_cache", lambda name: tmp_path)
        yield server
        server.shutdown()


def test_a_file_is_downloaded_once(server):
    assert download.fetch(NAME).read_bytes() == download.fetch(NAME).read_bytes() == CONTENT
    assert server.requests == ["/val.lc.norm.tok.en"]


@pytest.mark.parametrize(
    ("body", "message"),
    [(CONTENT.upper(), "SHA256 hash .* does not match"), (CONTENT[:100], "could not download")],
    ids=["wrong hash", "cut"],
)
def test_a_bad_download_leaves_nothing_and_can_be_tried_again(server, tmp_path, body, message):
    server.body = body
    with pytest.raises(OSError, match=f"{message}.*RELPOS_DATA"):
        download.fetch(NAME)
    assert list((tmp_path / "multi30k").iterdir()) == []
    server.body = CONTENT
    assert download.fetch(NAME).read_bytes() == CONTENT


@pytest.mark.parametrize(
    ("proxy", "cause"),
    [
        ("http://me:secret@127.0.0.1:{port}", "407 Proxy Authentication Required"),
        ("htp://me:secret@127.0.0.1:{port}", "unsupported scheme htp"),
        ("http://me:secret@127.0.0.1:port", "parse"),
        ("http://", "proxy URL"),
    ],
)
def test_a_proxys_fault_is_named_without_its_password(server, monkeypatch, proxy, cause):
    monkeypatch.setitem(download.ADDRESSES, "multi30k", f"https://127.0.0.1:{server.server_port}/")
    monkeypatch.setenv("https_proxy", proxy.format(port=server.server_port))
    monkeypatch.delenv("no_proxy")
    monkeypatch.delenv("NO_PROXY", raising=False)
    with pytest.raises(OSError, match=f"could not download.*{cause}") as caught:
        download.fetch(NAME)
    assert "secret" not in str(caught.value)


def test_a_cache_that_cannot_be_written_is_named(server, tmp_path):
    (tmp_path / "multi30k").touch()
    with pytest.raises(OSError, match=r"Not a directory.*multi30k"):
        download.fetch(NAME)


def test_a_local_copy_is_used_instead(server, tmp_path, monkeypatch):
    monkeypatch.setenv("RELPOS_DATA", str(tmp_path))
    with pytest.raises(FileNotFoundError, match=f"has no {NAME}"):
        download.fetch(NAME)
    (tmp_path / "multi30k").mkdir()
    (tmp_path / NAME).write_text("mine")
    assert download.fetch(NAME) == tmp_path / NAME
    assert server.requests == []
