import hashlib
import json
import random
import re
from base64 import b64encode
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler

import pytest
from serving import Files, serving, serving_folder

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


def answering(pages, seen=None):
    """Serves `pages`, by a pattern of the path and query."""

    class Handler(Files):
        def do_GET(self):
            if seen is not None:
                seen.append((self.path, self.headers["Authorization"]))
            for pattern, page in pages.items():
                if re.fullmatch(pattern, self.path):
                    self.send_response(200)
                    self.end_headers()
                    return self.wfile.write(page if isinstance(page, bytes) else dumps(page))
            return self.send_error(404)

    return Handler


def dumps(document):
    return json.dumps(document).encode()


@pytest.mark.parametrize("password", ["s3cr3t/x", "s3cr3t#x", "x?s3cr3t"])
def test_an_unescaped_password_and_a_token_work_and_are_not_logged(fetch, password):
    with serving(answering({r"/pool/.*gz\?token=s3cr3t": DATA}, seen := [])) as url:
        assert fetch(url.replace("://", f"://me:{password}@") + "/?token=s3cr3t") == DATA
    assert seen[0][1] == f"Basic {b64encode(f'me:{password}'.encode()).decode()}"
    assert "s3cr3t" not in "".join(fetch.log)


def test_a_file_that_left_the_mirror_is_found_in_its_archive(fetch):
    with serving(answering({"/debian-archive/debian/pool/.*": DATA})) as url:
        assert fetch(f"{url}/debian") == DATA


def snapshots(*contents):
    """The service's interface, with an upload of FILE's name for each of the contents."""
    versions = [f"2:1+dfsg-{number}" for number in range(len(contents))]
    pages = {"/mr/package/a/": {"result": [{"version": each} for each in ("3-1", *versions)]}}
    for version, content in zip(versions, contents, strict=True):
        sha1 = hashlib.sha1(content).hexdigest()
        info = {"name": FILE.filename, "size": len(content), "archive_name": "debian"}
        info |= {"path": "/pool/main/a/a", "first_seen": "20240101T000000Z"}
        listing = {"result": [{"hash": sha1}], "fileinfo": {sha1: [info]}}
        pages[re.escape(f"/mr/package/a/{version}/srcfiles?fileinfo=1")] = listing
        pages[f"/file/{sha1}/.*"] = content
    return answering(pages)


def test_the_snapshot_service_is_held_to_the_same_hash(fetch, monkeypatch, tmp_path):
    with serving(snapshots(b"a namesake", DATA)) as url:
        monkeypatch.setenv("TFWHEELS_DEBIAN_SNAPSHOT_MIRROR", url)
        assert fetch(f"{url}/debian") == DATA
    (tmp_path / "file").unlink()
    with serving(snapshots(b"a namesake")) as url, pytest.raises(Error, match="the lock says"):
        monkeypatch.setenv("TFWHEELS_DEBIAN_SNAPSHOT_MIRROR", url)
        fetch(f"{url}/debian")


def test_a_locked_package_outlives_its_point_release(fetch, monkeypatch):
    deb = File("debian:pool/main/z/zlib/zlib1g_1.2+dfsg-2_armhf.deb", FILE.sha256)
    info = {"size": 1, "archive_name": "debian", "path": "/pool", "first_seen": "20240101T000000Z"}
    names = {"a" * 40: deb.filename.replace("armhf", "i386"), "b" * 40: deb.filename}
    pages = {
        "/mr/binary/zlib1g/": {"result": [{"binary_version": f"1:1.2+dfsg-{n}"} for n in (3, 2)]},
        re.escape("/mr/binary/zlib1g/1:1.2+dfsg-2/binfiles?fileinfo=1"): {
            "result": [{"hash": sha1, "architecture": "any"} for sha1 in names],
            "fileinfo": {sha1: [info | {"name": name}] for sha1, name in names.items()},
        },
        f"/file/{'b' * 40}/.*": DATA,
    }
    with serving(answering(pages)) as url:
        monkeypatch.setenv("TFWHEELS_DEBIAN_SNAPSHOT_MIRROR", url)
        assert fetch(f"{url}/debian", deb) == DATA


@pytest.mark.parametrize("page", [b"<p>Sign in", {"result": [1]}, {}, None])
def test_a_snapshot_service_that_talks_nonsense(fetch, monkeypatch, page):
    with serving(answering({"/mr/.*": page})) as url, pytest.raises(Error, match="Cannot download"):
        monkeypatch.setenv("TFWHEELS_DEBIAN_SNAPSHOT_MIRROR", url)
        fetch(url)


def test_a_machine_with_no_debian_mirror_finds_an_old_suite(fetch, monkeypatch):
    monkeypatch.setattr("tfwheels.store.settings.apt._mirrors", lambda *_: [])
    index = File("debian:dists/bullseye/main/binary-armhf/Packages.xz", "")
    then = f"{datetime.now(UTC) - timedelta(days=2 * 365):%Y}"
    with serving(answering({rf"/archive/debian/{then}\d+T000000Z/{index.path}": DATA})) as url:
        monkeypatch.setenv("TFWHEELS_DEBIAN_SNAPSHOT_MIRROR", url)
        assert fetch("", index) == DATA
