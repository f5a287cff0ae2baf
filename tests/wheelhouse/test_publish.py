import re
import shutil
import subprocess
import sys
import zipfile
from base64 import b64encode
from pathlib import Path
from urllib.parse import quote

import pytest

from tfwheels.errors import Error
from tfwheels.wheel.findings import Finding
from tfwheels.wheelhouse.distribution import read_distributions
from tfwheels.wheelhouse.folder import Wheelhouse
from tfwheels.wheelhouse.gate import Caps, Policy
from tfwheels.wheelhouse.publish import upload
from tfwheels.wheelhouse.publish.destination import find_destination
from tfwheels.wheelhouse.publish.publisher import Publisher

CHECKOUT = Path(__file__).parents[2]
PRIVATE = pytest.mark.parametrize("server", [["update", "list", "download"]], indirect=True)


@pytest.fixture
def publish(run, proxy, password):
    return lambda *flags: run("publish", "--repository-url", proxy.url, *flags)


def contents(*wheels):
    return {wheel.name: wheel.read_bytes() for wheel in wheels}


def test_a_second_run_skips_what_has_arrived(publish, make, server, proxy):
    wheels = make(requires_dist="helper", code="# ours"), make("helper", "3.1.0")
    done = publish()
    assert (done.returncode, server.files()) == (0, contents(*wheels))
    assert "warning" not in done.stderr

    again = publish()
    assert (again.returncode, again.stdout.count("Skipped"), proxy.posts()) == (0, 2, 2)


def test_another_hash_under_the_same_name_stops_every_upload(publish, make, server, proxy):
    shutil.copy(make("zebra", code="# old"), server.root)
    make("zebra", code="# new"), make("aardvark")
    done = publish()
    assert (done.returncode, proxy.posts()) == (1, 0)
    assert "The index has another zebra-1.0-py3-none-any.whl" in done.stderr


@pytest.mark.parametrize(("code", "status"), [("", 0), ("# new", 1)])
def test_an_index_without_hashes_is_asked_for_the_file(publish, make, server, proxy, code, status):
    shutil.copy(make(), server.root)
    make(code=code)
    proxy.faults["GET"] += [None, lambda page: re.sub(rb"#sha256=\w+", b"", page)]
    assert (publish().returncode, proxy.posts()) == (status, 0)
    assert proxy.seen[-1][1] == "/packages/demo-1.0-py3-none-any.whl"


def test_every_objection_is_listed_before_the_index_is_asked(publish, make, proxy):
    make("fine"), make("failed", passed=False), make("untested", passed=None)
    Path(f"{make('unrecorded')}.receipt.json").unlink()
    Path(f"{make('garbled')}.receipt.json").write_text("{")
    make("truncated").write_bytes(b"PK")
    with zipfile.ZipFile(make("altered"), "a") as archive:
        archive.writestr("extra.py", "")
    done = publish()
    assert (done.returncode, proxy.seen) == (1, [])
    assert re.findall(r"^  - (?:wheelhouse/)?(\w+)-\S+ (\w+ \w+)", done.stderr, re.M) == [
        ("truncated", "it is"),
        ("altered", "RECORD does"),
        ("altered", "has changed"),
        ("failed", "failed its"),
        ("garbled", "is not"),
        ("unrecorded", "is untested"),
        ("untested", "is untested"),
    ]


@pytest.mark.parametrize(("passed", "status"), [(None, 0), (False, 1)])
def test_allow_untested_never_admits_a_failed_wheel(publish, make, passed, status):
    make(passed=passed)
    assert publish("--allow-untested", "--dry-run").returncode == status


def test_every_python_that_was_asked_for_must_be_there(publish, make):
    pythons = ("3.9", "3.10", "3.11")
    make(tag="cp310-cp310-manylinux2014_aarch64", pythons=pythons)
    make(tag="cp39-cp39-manylinux2014_x86_64")
    assert "demo 1.0 for aarch64 lacks Python 3.9, 3.11," in publish().stderr
    assert publish("--allow-partial", "--dry-run").returncode == 0
    for python in ("cp39", "cp311"):
        make(tag=f"{python}-{python}-manylinux2014_aarch64", pythons=pythons)
    assert publish("--dry-run").stdout.count("Would upload") == 4


@pytest.mark.parametrize(
    ("requires", "harmless"),
    [
        (["h5py", "numpy~=1.19.2"], True),
        (["h5py", "numpy<3"], False),
        (["h5py", "numpy>=2.1"], False),
        (["h5py"], False),
        (["numpy<2"], False),
    ],
)
def test_a_dependency_may_lack_a_cap_that_its_user_has(make, requires, harmless):
    entries, _ = read_distributions([make("h5py"), make(requires_dist=requires)])
    uncapped = Finding("numpy-cap", "error", "Uncapped.", "numpy>=1.19.3", "numpy<2", "Cap it.")
    assert Caps(entries).make_up_for(uncapped, entries[0]) == harmless


def test_size_limit(publish, make):
    make()
    assert "larger than the limit" in publish("--size-limit", "0.0001").stderr
    assert publish("--size-limit", "1MB", "--dry-run").returncode == 0
    for bad in ("big", "0", "nan", "inf"):
        assert f"--size-limit {bad} is not a size" in publish("--size-limit", bad).stderr


ARM, X86 = (f"cp39-cp39-manylinux2014_{arch}" for arch in ("aarch64", "x86_64"))


@pytest.mark.parametrize(
    ("held", "new", "is_mixed"),
    [
        (("1.0", ARM), ("1.0+cortex.a76", ARM), True),
        (("0.9", ARM), ("1.0+cortex.a76", ARM.replace("39", "311")), True),
        (("2.0+cortex.a76", ARM), ("1.0", ARM), True),
        (("1.0+cortex.a72", ARM), ("1.0+cortex.a76.patched.1.ab", ARM), True),
        (("1.0", "py3-none-any"), ("1.0+custom.march.native.h01", X86), True),
        (("1.0", X86), ("1.0+cortex.a76", ARM), False),
        (("1.0+patched.1.ab", ARM), ("1.0+patched.2.aa", ARM), False),
        (("1.0", ARM), ("1.0+patched.2.aa", ARM), False),
        (("0.9+cortex.a76", ARM), ("1.0+cortex.a76.patched.2.aa", ARM), False),
    ],
)
def test_one_destination_has_one_cpu_variant_for_each_architecture(
    publish, make, server, held, new, is_mixed
):
    first, second = (make(version=version, tag=tag) for version, tag in (held, new))
    assert publish("--dry-run").returncode == is_mixed
    shutil.copy(first, server.root)
    done = publish("--wheel", second)
    assert ("would hold demo" in done.stderr) == done.returncode == is_mixed


def test_two_different_wheels_of_one_name(publish, make):
    one, other = make(folder="one"), make(folder="other", code="#")
    assert "one name but different contents" in publish("--wheel", one, "--wheel", other).stderr


@pytest.mark.parametrize(
    ("line", "said"),
    [
        ("publish --dry-run", b"Would upload demo-1.0"),
        ("publish --dry", b"Did you mean --dry-run?"),
        ("--dry publish", b"Did you mean --dry-run?"),
    ],
)
def test_a_dry_run_through_invoke_uploads_nothing(make, proxy, password, line, said):
    command = [sys.executable, "-m", "invoke", *line.split(), "--repository-url", proxy.url]
    done = subprocess.run([*command, "--wheel", make()], cwd=CHECKOUT, capture_output=True)
    assert said in done.stdout + done.stderr and proxy.posts() == 0


def test_only_the_bytes_that_were_checked_are_sent(make, server, password, monkeypatch):
    wheel = make()
    checked = wheel.read_bytes()

    def meddle(copy, destination):
        assert "s3cr3t" not in str(destination)
        make(code="# rebuilt meanwhile")
        upload.upload(copy, destination)

    monkeypatch.setattr("tfwheels.wheelhouse.publish.publisher.upload", meddle)
    url = server.url.replace("//", f"//builder:{quote(password, safe='')}@")
    publisher = Publisher(find_destination(url=url), print)
    (entry,) = publisher.prepare(Wheelhouse(wheel.parent), [wheel], Policy()).new
    publisher.send(entry)
    assert server.files() == {wheel.name: checked}
    with pytest.raises(Error, match="changed after it was checked"):
        publisher.send(entry)


@pytest.mark.parametrize(
    ("faults", "posts"),
    [(["drop"], 2), (["drop the answer"], 1), ([(503, b"busy")] * 6, 7)],
    ids=["dropped", "stored but unanswered", "5xx"],
)
def test_goes_on_after(publish, make, server, proxy, faults, posts):
    wheel = make()
    proxy.faults.update(POST=list(faults), GET=["drop", (502, b"")])
    assert (publish().returncode, server.files(), proxy.posts()) == (0, contents(wheel), posts)


def test_gives_up_in_the_end(publish, make, proxy, monkeypatch):
    monkeypatch.setattr("tfwheels.wheelhouse.publish.publisher._PAUSES_SECONDS", (0,))
    make()
    proxy.faults["POST"] += ["drop"] * 9
    done = publish()
    assert (done.returncode, proxy.posts()) == (1, 2)
    assert "error: The connection was lost" in done.stderr and "Traceback" not in done.stderr


@pytest.mark.parametrize(
    ("status", "said", "cause"),
    [
        (400, "Invalid classifier", "objects to its name or metadata"),
        (400, "File too large. Limit for project 'demo' is 100 MB", "too large for the index"),
        (400, "This filename has already been used", "once had, a file of that name"),
        (400, "Repository does not allow updating assets: lab", "once had, a file of that name"),
        (403, "Not enough permissions to delete/overwrite artifact", "once had, a file of that"),
        (400, "Validation failed: File name has already been taken", "once had, a file of that"),
        (400, "New files to releases older than 14 days: not allowed", "in its first 14 days"),
        (302, "Sign in first", "does not take uploads"),
        (403, "Not your project", "credentials are wrong, or may not upload"),
        (413, "Over client_max_body_size", "too large for the index"),
        (405, "Read only", "does not take uploads"),
    ],
)
def test_names_the_cause_of_a_refusal(publish, make, proxy, password, status, said, cause):
    make()
    header = b64encode(f"builder:{password}".encode()).decode()
    page = f"<head><style>p {{}}</style></head>\n<p>{said}</p>\nYou sent {password}, {header}"
    proxy.faults["POST"].append((status, page.encode()))
    done = publish()
    assert (done.returncode, proxy.posts()) == (1, 1)
    assert cause in done.stderr and f"{said} You sent ****, ****\n" in done.stderr


@pytest.mark.parametrize(("given", "cause"), [("s3cr3t-not", "are wrong"), ("", "none are set")])
def test_the_real_server_refuses_bad_credentials(publish, make, monkeypatch, given, cause):
    make()
    monkeypatch.setenv("TWINE_USERNAME", given and "builder")
    monkeypatch.setenv("TWINE_PASSWORD", given)
    assert cause in publish().stderr


@PRIVATE
def test_pypirc_gives_the_address_and_the_credentials_for_reading_too(
    run, make, server, password, monkeypatch, tmp_path
):
    monkeypatch.delenv("TWINE_USERNAME"), monkeypatch.delenv("TWINE_PASSWORD")
    (tmp_path / "rc").write_text(
        "[distutils]\nindex-servers = lab\n"
        f"[lab]\nrepository = {server.url}\nusername = builder\npassword = {password}\n"
    )
    wheel = make()
    done = run("publish", "--config-file", "rc", "--repository", "lab")
    assert (done.returncode, server.files()) == (0, contents(wheel))
    assert "may read it" in run("publish", "--repository-url", server.url).stderr


def test_credentials_stay_with_their_server(run, make, server, proxy, password):
    make()
    run("publish", "--repository-url", server.url, "--index-url", f"{proxy.url}simple", "--dry-run")
    assert {login for _, _, login in proxy.seen} == {None}


@pytest.mark.parametrize("is_listed", [False, True])
@pytest.mark.parametrize(
    "answer", [(303, b"", {"Location": "http://localhost:1/demo/"}), (404, b"")]
)
def test_a_project_is_new_only_if_the_front_page_agrees(
    publish, make, server, proxy, is_listed, answer
):
    if is_listed:
        shutil.copy(make(code="# served already"), server.root)
    make()
    proxy.faults["GET"] += [None, answer, answer]
    done = publish()
    assert (done.returncode, proxy.posts()) == (is_listed, not is_listed)


HTML = {"Content-Type": "text/html"}


@pytest.mark.parametrize(
    "answer",
    [
        (404, b""),
        (302, b"", {"Location": "http://localhost:1/sign-in"}),
        (200, b"<form><input type=password></form>", HTML),
        (200, b"<h1>Welcome to nginx!</h1><a href='http://nginx.test/'>More</a>", HTML),
    ],
)
def test_a_wrong_index_url_is_no_empty_index(run, make, server, proxy, password, answer):
    make()
    proxy.faults["GET"] += [answer] * 2
    flags = ("publish", "--repository-url", server.url, "--index-url", f"{proxy.url}simple/")
    done = run(*flags)
    assert (done.returncode, server.files()) == (1, {}) and "Cannot read the index" in done.stderr
    proxy.faults["GET"].append((404, b""))
    assert run(*flags, "--first-upload").returncode == 0


def test_devpis_index_is_found(publish, make, proxy):
    make()
    front = (200, b"<h1>me/dev: simple list (including inherited indices)</h1>", HTML)
    proxy.faults["GET"] += [(415, b""), front, (404, b"")]
    assert "Would upload" in publish("--dry-run").stdout
    assert [path for _, path, _ in proxy.seen] == ["/simple/", "/+simple/", "/+simple/demo/"]


def test_a_wait_of_an_hour_is_reported_and_not_waited_out(publish, make, proxy, monkeypatch):
    make()
    monkeypatch.setattr("time.sleep", (pauses := []).append)
    proxy.faults["GET"] += [(429, b"", {"Retry-After": "3600"})] * 20
    assert "Retry-After: 3600" in publish().stderr and sum(pauses) < 60


@pytest.mark.parametrize("flag", ["--repository-url", "--index-url"])
def test_a_password_goes_unencrypted_only_to_a_host_that_is_named(password, monkeypatch, flag):
    given = {"url": "http://lab.invalid/"}
    if flag == "--index-url":
        given = {"url": "https://lab.invalid/", "index_url": "http://me:s3cr3t@lab.invalid/"}
    with pytest.raises(Error, match=r"would go to lab\.invalid unencrypted"):
        find_destination(**given)
    monkeypatch.setenv("TFWHEELS_UNENCRYPTED_HOSTS", "other.invalid, LAB.invalid")
    assert find_destination(**given).index.url.startswith("http://lab.invalid/")


def test_invokes_debugging_shows_no_address(make, proxy, password):
    url = proxy.url.replace("//", "//builder:s3cr3t@")
    command = [sys.executable, "-m", "invoke", "-d", "publish", "--repository-url", url]
    done = subprocess.run([*command, "--wheel", make()], cwd=CHECKOUT, capture_output=True)
    assert done.returncode == 0 and b"s3cr3t" not in done.stdout + done.stderr


@pytest.mark.parametrize(
    ("faults", "remedy"),
    [
        ([(404, b"")] * 2, "--index-url"),
        ([None, (200, b"{}", {"Content-Type": "text/plain"})], "--index-url"),
        ([None, (200, b"{}", {"Content-Type": "application/vnd.pypi.simple.v1+json"})], "--index"),
        (["drop"] * 19, "server is up"),
    ],
)
def test_nothing_is_sent_if_the_index_cannot_be_read(publish, make, proxy, faults, remedy):
    make()
    proxy.faults["GET"] += faults
    done = publish()
    assert (done.returncode, proxy.posts()) == (1, 0)
    assert "Cannot read the index" in done.stderr and remedy in done.stderr


def test_a_sign_in_page_is_no_upload(publish, make, proxy):
    make()
    page = (200, b"<form>Sign in</form><a href='help'>Help</a>", HTML)
    proxy.faults.update(POST=[page])
    done = publish()
    assert (done.returncode, proxy.posts(), done.stdout) == (1, 1, "")
    assert "does not list demo-1.0-py3-none-any.whl yet" in done.stderr
    assert "sign-in page" in done.stderr


def test_an_index_that_lags_is_waited_for(publish, make, proxy):
    make()
    proxy.faults["GET"] += [None, None, (404, b""), (404, b"")]
    done = publish()
    assert (done.returncode, proxy.posts(), done.stderr.count("Looking again")) == (0, 1, 2)
