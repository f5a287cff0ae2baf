"""A secret that we were given shows nowhere, whatever it looks like. Other text is left alone."""

import json
import shlex

import pytest
from serving import Files, serving

from tfwheels.redaction import mask, note_setting, redact

SECRET = "zqvxwjkhgfd"


@pytest.mark.parametrize("value", ["abc", f'{SECRET} it\'s "$x" \\1', "é" + SECRET])
def test_a_setting_is_hidden_however_it_is_quoted(value):
    note_setting("NEXUS_X", value)
    flag = f"--repo_env=NEXUS_X={value}"
    for text in (flag, shlex.join([flag]), json.dumps(flag), f"NEXUS_X={shlex.quote(value)}"):
        assert mask(text).strip("'\"").endswith("NEXUS_X=****")
    assert (value in redact(f"It said {value}.")) == (len(value) < 8)


@pytest.mark.parametrize(
    "flags",
    [
        [f"--repo_env=ANY_NAME={SECRET}"],
        ["--action_env", f"ANY_NAME={SECRET}"],
        [f"--define=NEXUS_PWD={SECRET}"],
        [f"--repo_env=https_proxy=http://me:a/{SECRET}@proxy.test"],
        [f"--registry=https://me:{SECRET}@mirror.test"],
    ],
)
@pytest.mark.parametrize("form", [[], ["--json"]])
def test_a_bazel_flags_secret_is_not_shown(tfwheels, flags, form):
    typed = [f"--bazel-flag={each}" for each in flags]
    done = tfwheels("build", "lite-2.14", "--python=3.11", "--dry-run", *typed, *form)
    assert done.returncode == 0 and "****" in done.stdout
    assert SECRET not in done.stdout + done.stderr


def test_text_that_only_looks_secret_is_kept(in_process, tmp_path):
    innocent = ["//pkg:token=a", "--define=token=a", "--repo_env=CC=/usr/bin/clang"]
    flags = [f"--bazel-flag={each}" for each in innocent]
    said = in_process("build", "lite-2.14", "--dry-run", *flags).stdout
    assert all(each in said for each in innocent)
    for text in ("patch:fix@v2.1.patch", "file:///a:b/fix@v2.1.patch", "https://h:8443/a@b/"):
        assert redact(text) == text


@pytest.mark.parametrize("word", [f"https://me:a/{SECRET}@index.invalid/", f"-p{SECRET}"])
def test_a_mistyped_command_does_not_echo_its_password(tfwheels, word):
    done = tfwheels("publish", word)
    assert done.returncode == 1 and SECRET not in done.stdout + done.stderr


@pytest.mark.parametrize(
    "settings",
    [
        {"TFWHEELS_DEBIAN_MIRROR": f"http://HOST/{SECRET}/debian"},
        {"TFWHEELS_PYPI_MIRROR": f"http://HOST/simple?key={SECRET}"},
        {"TFWHEELS_CONDA_MIRROR": f"http://me:a/{SECRET}@HOST/conda-forge"},
        {"TFWHEELS_DEBIAN_MIRROR": "http://HOST/", "http_proxy": f"me:a/{SECRET}@HOST"},
    ],
)
def test_a_mirrors_or_proxys_secret_is_not_shown(tfwheels, settings):
    with serving(Files) as url:
        host = url.removeprefix("http://")
        env = {name: value.replace("HOST", host) for name, value in settings.items()}
        done = tfwheels("doctor", env=env | {"no_proxy": "", "NO_PROXY": ""})
    assert host in done.stdout and SECRET not in done.stdout + done.stderr
