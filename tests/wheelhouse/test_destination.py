import shutil
import subprocess
import sys

import pytest
from twine.utils import DEFAULT_REPOSITORY

from tfwheels.errors import Error
from tfwheels.wheelhouse.publish.destination import find_destination

UNSHARE = ["unshare", "--map-root-user", "--net"]
PYPIRC = """\
[distutils]
index-servers = pypi lab bare
[pypi]
repository = https://default.invalid/legacy/
[lab]
repository = https://lab.invalid/team
username = filed
password = s3cr3t-filed
[bare]
username = filed
"""


@pytest.fixture
def offline():
    """Publish with no network at all: for whatever could, if it broke, reach a public index."""
    if not shutil.which("unshare") or subprocess.run([*UNSHARE, "true"]).returncode:
        pytest.skip("needs a network namespace")

    def publish(*flags):
        command = [*UNSHARE, sys.executable, "-m", "tfwheels", "publish", *flags]
        done = subprocess.run(command, capture_output=True, text=True)
        assert done.returncode == 1 and "Traceback" not in done.stderr
        return done.stderr

    return publish


@pytest.fixture
def pypirc(tmp_path):
    (path := tmp_path / ".pypirc").write_text(PYPIRC)
    return path


@pytest.mark.parametrize("text", [None, "[pypi]\nusername = __token__\npassword = s3cr3t\n"])
def test_there_is_no_default_destination(offline, make, tmp_path, text):
    make()
    if text:
        (tmp_path / ".pypirc").write_text(text)
    assert offline().startswith("error: No destination is set.")


@pytest.mark.parametrize(
    "flags", [("--repository", "pypi"), ("--repository-url", DEFAULT_REPOSITORY.upper())]
)
def test_what_pypi_would_refuse_is_refused_first(offline, make, flags):
    make(version="1.0+avx2"), make("plain", tag="py3-none-linux_aarch64")
    said = offline(*flags)
    assert "local version, +avx2, which PyPI refuses" in said and "plain linux tag" in said


def test_flags_come_before_the_environment_and_that_before_pypirc(pypirc, monkeypatch):
    assert find_destination().upload.url == "https://default.invalid/legacy/"
    monkeypatch.setenv("TWINE_REPOSITORY", "lab")
    assert find_destination().upload.url == "https://lab.invalid/team"
    monkeypatch.setenv("TWINE_REPOSITORY_URL", "https://variable.invalid/")
    assert find_destination().upload.url == "https://variable.invalid/"
    assert find_destination(url="https://flag.invalid/").upload.url == "https://flag.invalid/"

    assert find_destination(name="lab").upload.username == "filed"
    monkeypatch.setenv("TWINE_USERNAME", "variable")
    assert find_destination(name="lab").upload.username == "variable"
    assert find_destination(name="lab", username="flag").upload.username == "flag"


@pytest.mark.parametrize("path", ["", "/", "/legacy/"])
def test_the_index_is_guessed_from_the_upload_address(path):
    destination = find_destination(url=f"https://lab.invalid/team{path}")
    assert destination.index.url == "https://lab.invalid/team/simple/"


@pytest.mark.parametrize("userinfo", ["me:s3cr3t%2F", "me:s3cr3t@at", "s3cr3t"])
def test_credentials_are_taken_out_of_urls(userinfo):
    url = f"https://{userinfo}@lab.invalid/"
    destination = find_destination(url=url, index_url=url.replace("lab", "mirror"))
    assert "s3cr3t" not in repr(destination) + destination.redact(f"{url} {userinfo}")
    assert destination.upload.url == "https://lab.invalid/"


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"url": "me:s3cr3t@lab.invalid"}, "not a URL"),
        ({"url": "https://me:s3cr3t/x@lab.invalid"}, "not a URL"),
        ({"url": "https://me:1/s3cr3t@lab.invalid"}, "not a URL"),
        ({"url": "https://lab.invalid/?token=s3cr3t"}, "not a URL"),
        ({"url": "https://[s3cr3t"}, "not a URL"),
        ({"url": "https://me:s3cr3t\u20ac@lab.invalid"}, "cannot send"),
        ({"name": "https://me:s3cr3t@lab.invalid"}, "looks like a URL"),
        ({"name": "lab", "url": "https://lab.invalid"}, "each name a destination"),
        ({"name": "labs"}, "Did you mean lab?"),
        ({"name": "bare"}, "no address for a repository named bare"),
    ],
)
def test_bad_settings_are_named_but_not_quoted(pypirc, given, message):
    with pytest.raises(Error) as raised:
        find_destination(**given)
    said = raised.value.message + raised.value.remedy
    assert message in said and "s3cr3t" not in said


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_pypirc_saved_on_windows(pypirc, encoding):
    plain = find_destination(name="lab")
    pypirc.write_text(PYPIRC, encoding=encoding, newline="\r\n")
    assert find_destination(name="lab") == plain and plain.upload.password == "s3cr3t-filed"


def test_a_bad_or_absent_pypirc(run, pypirc):
    pypirc.write_text("password = s3cr3t\n")
    assert "not a sound .pypirc" in run("publish", "--repository", "lab").stderr
    assert "No such file" in run("publish", "--repository", "lab", "--config-file", "gone").stderr
