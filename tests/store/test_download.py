import hashlib
import random
from http.server import BaseHTTPRequestHandler

import pytest
from serving import serving, serving_folder

from tfwheels.errors import Error
from tfwheels.executor import Host
from tfwheels.recipe.lock import File
from tfwheels.store import download
from tfwheels.store.mirrors import Mirrors

DATA = random.Random(0).randbytes(1_000_000)
FILE = File("debian:pool/main/a/a/a_1+dfsg.orig.tar.gz", hashlib.sha256(DATA).hexdigest())


def scripted(*answers, ranges=True):
    """Each answer is a status to fail with, or `("cut", n)`, or bytes. The last one repeats."""
    script, asked = list(answers), []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            start = int(self.headers.get("Range", "bytes=0-")[6:-1])
            asked.append(start)
            answer = script.pop(0) if len(script) > 1 else script[0]
            if isinstance(answer, int):
                return self.send_error(answer)
            body = (answer if isinstance(answer, bytes) else DATA)[start if ranges else 0 :]
            self.send_response(206 if start and ranges else 200)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            return self.wfile.write(body if isinstance(answer, bytes) else body[: answer[1]])

        def log_message(self, *_):
            pass

    return Handler, asked


@pytest.fixture
def fetch(tmp_path, monkeypatch):
    monkeypatch.setattr(download, "_PAUSES", (0, 0))

    def run(mirrors, file=FILE):
        monkeypatch.setenv(f"TFWHEELS_{file.origin.upper()}_MIRROR", mirrors)
        downloader = download.Downloader(Mirrors(Host()), run.log.append, lambda _: None)
        downloader.fetch(file, tmp_path / "file")
        return (tmp_path / "file").read_bytes()

    run.log = []
    return run


def test_dropped_connections_and_server_errors_are_resumed(fetch):
    handler, asked = scripted(503, ("cut", 300_000), 502, ("cut", 300_000), ("cut", 300_000), DATA)
    with serving(handler) as url:
        assert fetch(url) == DATA
    assert asked == sorted(asked) and asked[-1] > len(DATA) / 2


@pytest.mark.parametrize("ranges", [True, False])
def test_a_later_run_goes_on_from_the_bytes_on_disk(fetch, tmp_path, ranges):
    (tmp_path / "file").write_bytes(DATA[:1000])
    handler, asked = scripted(DATA, ranges=ranges)
    with serving(handler) as url:
        assert fetch(url) == DATA
    assert asked == [1000]


def test_bad_bytes_on_disk_are_thrown_away(fetch, tmp_path):
    (tmp_path / "file").write_bytes(b"rubbish")
    with serving(scripted(DATA)[0]) as url:
        assert fetch(url) == DATA


def test_another_hash_is_refused_with_both_hashes(fetch, tmp_path):
    with serving(scripted(b"other")[0]) as url, pytest.raises(Error) as raised:
        fetch(url)
    assert FILE.sha256 in raised.value.message
    assert hashlib.sha256(b"other").hexdigest() in raised.value.message
    assert (tmp_path / "file").read_bytes() == b""


def test_a_404_goes_straight_to_the_next_mirror(fetch):
    lacking, asked = scripted(404)
    with serving(lacking) as first, serving(scripted(DATA)[0]) as second:
        assert fetch(f"{first} {second}") == DATA
    assert len(asked) == 1


def test_retries_end_and_no_password_is_shown(fetch):
    handler, asked = scripted(500)
    with serving(handler) as url, pytest.raises(Error, match="500") as raised:
        fetch(url.replace("://", "://me:secret@"))
    assert len(asked) == 3
    assert "secret" not in raised.value.message + "".join(fetch.log)
    assert "TFWHEELS_DEBIAN_MIRROR" in raised.value.remedy


def test_a_wheel_is_found_through_the_simple_index(fetch, tmp_path):
    page = tmp_path / "simple/a"
    page.mkdir(parents=True)
    (page / "index.html").write_text('<a href="../../elsewhere">a-1-py3-none-any.whl</a>')
    (tmp_path / "elsewhere").write_bytes(DATA)
    wheel = File("pypi:a/a-1-py3-none-any.whl", FILE.sha256)
    with serving_folder(tmp_path) as url:
        for index in (f"{url}/simple", (tmp_path / "simple").as_uri()):
            assert fetch(index, wheel) == DATA
            (tmp_path / "file").unlink()
