"""What can be known of a remote cache or executor with none running. The rest is a proof."""

import json
import socket
import subprocess

import pytest
from buildgrid import free_port
from miniature_lite import receipts
from serving import serving_folder

from tfwheels.bazel import output
from tfwheels.bazel import remote as bazel
from tfwheels.errors import Error
from tfwheels.remote import services
from tfwheels.remote.services import Remote
from tfwheels.steps.farm import Farm

SECRET = "s3cret"


class Notes(list):
    note = list.append


@pytest.mark.parametrize(
    ("given", "url", "instance"),
    [
        ("grpc://farm.test:8980", "grpc://farm.test:8980", ""),
        ("grpcs://Farm.test/teams/ml/", "grpcs://farm.test:443", "teams/ml"),
        (f"https://ci:{SECRET}@farm.test/ml/", "https://farm.test:443/ml", ""),
        ("grpc://[::1]:9092", "grpc://[::1]:9092", ""),
    ],
)
def test_addresses(given, url, instance):
    remote = Remote.of(given, None)
    assert (remote.cache.url, remote.cache.instance) == (url, instance)
    assert SECRET not in repr(remote)
    flags = bazel.flags("6.5.0", remote.cache, None, hermetic=True)
    assert f"--remote_cache={url}" in flags
    assert (f"--remote_instance_name={instance}" in flags) == bool(instance)


@pytest.mark.parametrize(
    ("cache", "executor", "message"),
    [
        ("", None, "does not start with grpc or"),
        (f"ci:{SECRET}@farm.test:8980", None, "does not start with grpc or"),
        (None, f"https://ci:{SECRET}@farm.test", "does not start with grpc or grpcs."),
        ("grpc://", None, "no valid host"),
        ("grpc://farm test", None, "no valid host"),
        ("grpc://farm.test:99999", None, "no valid host"),
        (f"grpc://ci:{SECRET}", None, "no valid host"),
        (f"grpc://ci:{SECRET}/x@farm.test", None, "no valid host"),
        (f"grpc://ci:1/{SECRET}@farm.test", None, "after its host"),
        (f"https://farm.test/?token={SECRET}", None, "after its host"),
        (f"grpc://ci:{SECRET}@[::1]:1", None, "cannot give credentials"),
        ("http://farm.test", "grpc://farm.test", "HTTP cache together with an executor"),
        ("grpc://farm.test/a", "grpc://farm.test/b", "different instances"),
        (f"grpcs://a:{SECRET}@farm.test:1", "grpcs://farm.test:2", "different logins"),
        (f"grpc://a:{SECRET}@farm.test:1", None, "would go to farm.test unencrypted"),
        (f"http://a:{SECRET}@farm.test", None, "would go to farm.test unencrypted"),
    ],
)
def test_a_bad_address_is_refused_and_not_repeated(cache, executor, message):
    with pytest.raises(Error, match=message) as caught:
        Remote.of(cache, executor)
    assert caught.value.remedy
    assert SECRET not in caught.value.message + caught.value.remedy


def test_a_bad_header_is_refused_and_not_repeated(monkeypatch):
    monkeypatch.setenv(services.HEADERS, f"x-team: ml\nBearer {SECRET}")
    assert Remote.of(None, None).services == []
    with pytest.raises(Error, match="Line 2 of") as caught:
        Remote.of("grpc://farm.test", None)
    assert SECRET not in caught.value.message


def test_the_helper_gives_any_header_unchanged(monkeypatch, tmp_path):
    value = 'it\'s "$HOME" `id` \\n %s'
    monkeypatch.setenv(services.HEADERS, f"X-Key: {value}\n\nx-team=ml\n")
    cache = Remote.of("grpcs://a:b@farm.test", None).cache
    assert bazel.write_helper(cache, tmp_path / "helper").endswith(f"=farm.test={tmp_path}/helper")
    said = json.loads(subprocess.check_output([tmp_path / "helper", "get"], input=b"{}"))
    assert said["headers"] == {"x-key": [value], "x-team": ["ml"], "authorization": ["Basic YTpi"]}


@pytest.mark.parametrize(
    "flag",
    [
        f"--remote_header=authorization=Bearer {SECRET}",
        f"--remote_exec_header x-key={SECRET}",
        f"--bes_header=x-key={SECRET}",
        f"--remote_cache=grpc://{SECRET}.test",
    ],
)
def test_a_bazel_flag_with_credentials_is_refused(flag):
    bazel.check_flags(["--copt=-g", "--remote_upload_local_results=false", "--platforms=@a//:b"])
    with pytest.raises(Error, match="recorded in the receipt") as caught:
        bazel.check_flags(["--copt=-g", flag])
    assert SECRET not in caught.value.message + caught.value.remedy


def test_the_command_refuses_such_a_flag(tfwheels):
    done = tfwheels("build", "lite-2.14", "--dry-run", f"--bazel-flag=--remote_header=x={SECRET}")
    assert done.returncode == 1 and services.HEADERS in done.stderr
    assert SECRET not in done.stdout + done.stderr


def test_an_executor_sets_the_default_of_jobs(tfwheels):
    dry = ("build", "lite-2.14", "--dry-run", f"--remote-executor=grpc://127.0.0.1:{free_port()}")
    assert "--jobs 64: the workers" in tfwheels(*dry).stderr
    assert "--jobs" not in tfwheels(*dry, "--jobs=3").stderr


def test_a_dry_run_is_the_same_with_a_farm(tfwheels):
    dry = ("build", "lite-2.14", "--dry-run", "--json")
    address = f"grpc://ci:{SECRET}@127.0.0.1:{free_port()}"
    done = tfwheels(*dry, "--remote-cache", address, "--remote-executor", address)
    assert json.loads(done.stdout) == json.loads(tfwheels(*dry).stdout)
    assert SECRET not in done.stderr


def test_a_server_that_has_hung_is_unreachable_and_one_that_answers_is_not(monkeypatch, tmp_path):
    notes = Notes()
    with serving_folder(tmp_path) as url:
        Farm(Remote.of(url, None)).greet(notes)
    assert notes == []

    monkeypatch.setattr(services, "_PATIENCE_SECONDS", 0.1)
    with socket.create_server(("127.0.0.1", 0)) as hung:
        Farm(Remote.of(f"grpc://127.0.0.1:{hung.getsockname()[1]}", None)).greet(notes)
    assert "is unreachable: timed out" in notes[0]


def test_an_unreachable_executor_is_an_error_before_any_work(site, tmp_path):
    address = f"127.0.0.1:{free_port()}"
    done = site.build(tmp_path, f"--remote-executor=grpc://ci:{SECRET}@{address}", status=1)
    assert f"The executor grpc://{address} is unreachable: Connection refused" in done.stderr
    assert "start  " not in done.stderr and SECRET not in done.stderr


def test_an_unreachable_cache_is_a_warning_and_a_local_build(site, tmp_path):
    address = f"127.0.0.1:{free_port()}"
    flags = ("--python=3.12", "--bazel-flag=--define=cached=no")
    done = site.build(tmp_path, *flags, f"--remote-cache=grpc://ci:{SECRET}@{address}")
    assert done.stderr.count(f"warning: The remote cache grpc://{address} is unreachable") == 1
    assert "start  compile" in done.stderr and SECRET not in done.stderr
    assert receipts(tmp_path)["3.12"]["status"] == "passed"


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("INFO: 1 process: 1 internal.", (0, 0, 0)),
        ("INFO: 0 processes.", (0, 0, 0)),
        ("INFO: 20 processes: 7 remote cache hit, 4 internal, 1 local, 8 remote.", (7, 8, 1)),
        ("INFO: 5 processes: 2 linux-sandbox, 3 local.", (0, 0, 5)),
    ],
)
def test_bazels_summary(line, expected):
    assert output.processes(f"INFO: Found 1 target...\n{line}\n") == output.Processes(*expected)
