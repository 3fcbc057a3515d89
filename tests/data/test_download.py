"""Downloads, from a server on the loopback interface that each test starts."""

import hashlib
import io
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, HTTPServer
from types import SimpleNamespace

import pandas as pd
import pytest

from fairnb.data import download
from fairnb.data.benchmarks import SOURCES
from fairnb.data.download import Source


def archive():
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as file:
        file.writestr("rows.csv", "a,b\n1,2\n")
    return buffer.getvalue()


ZIP = archive()


@pytest.fixture
def host(tmp_path, monkeypatch):
    state = SimpleNamespace(body=ZIP, status=200, missing=0, requests=0, cache=tmp_path / "cache")
    state.silent, finished = False, threading.Event()

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            state.requests += 1
            if state.silent:
                finished.wait()
                return
            self.send_response(state.status)
            self.send_header("Content-Length", str(len(state.body) + state.missing))
            self.end_headers()
            self.wfile.write(state.body)

        def log_message(self, *_):
            pass

    server = HTTPServer(("127.0.0.1", 0), Handler)
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    state.url = f"http://127.0.0.1:{server.server_port}/rows"
    monkeypatch.setattr("pooch.os_cache", lambda _: state.cache)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.delenv("FAIRNB_DATA", raising=False)
    monkeypatch.delenv("FAIRNB_ACCEPT_TERMS", raising=False)
    yield state
    finished.set()
    server.shutdown()
    server.server_close()


def source(host, **options):
    return Source("rows.zip", "rows.csv.xz", host.url, **options)


def test_own_folder_then_cache_then_download(host, tmp_path, monkeypatch):
    rows = source(host, sha256=hashlib.sha256(ZIP).hexdigest())
    monkeypatch.setenv("FAIRNB_DATA", str(tmp_path))
    assert rows.locate().read_bytes() == ZIP
    assert rows.locate() == host.cache / "rows.zip"
    for name in "rows.csv.xz", "rows.zip":
        (tmp_path / name).touch()
        assert rows.locate() == tmp_path / name
    assert host.requests == 1


@pytest.mark.parametrize(
    ("fault", "options"),
    [
        ({"status": 404}, {}),
        ({"missing": 100}, {}),
        ({"silent": True}, {}),
        ({"body": b"<html>Sign in to this network</html>"}, {}),
        ({"body": ZIP.replace(b"1,2", b"1,3")}, {}),
        ({}, {"sha256": "0" * 64}),
    ],
    ids=["not found", "cut short", "no answer", "a web page", "damaged", "another file"],
)
def test_a_failed_download_leaves_nothing_and_says_what_to_do(host, fault, options, monkeypatch):
    vars(host).update(fault)
    if host.silent:
        monkeypatch.setattr(download, "TIMEOUT_SECONDS", 0.1)
    with pytest.raises(FileNotFoundError) as raised:
        source(host, **options).locate()
    for part in "rows.zip", host.url, str(host.cache), "FAIRNB_DATA":
        assert part in str(raised.value)
    assert list(host.cache.iterdir()) == []


def test_meps_is_not_requested_until_its_terms_are_accepted(host, monkeypatch):
    rows = source(host, terms=SOURCES["meps"].terms)
    with pytest.raises(RuntimeError, match=r"statistical analysis only.*FAIRNB_ACCEPT_TERMS=1"):
        rows.locate()
    assert host.requests == 0
    monkeypatch.setenv("FAIRNB_ACCEPT_TERMS", "1")
    assert rows.locate().read_bytes() == ZIP
    monkeypatch.delenv("FAIRNB_ACCEPT_TERMS")
    assert rows.locate().read_bytes() == ZIP


def test_an_openml_table_is_cached_as_csv(host, monkeypatch):
    tables = {7: SimpleNamespace(frame=pd.DataFrame({"a": [1], "b": [2]}))}
    monkeypatch.setattr("sklearn.datasets.fetch_openml", lambda data_id, **_: tables.pop(data_id))
    rows = Source("rows.csv", "rows.csv.xz", host.url, openml_id=7)
    assert rows.locate().read_text() == rows.locate().read_text() == "a,b\n1,2\n"
