"""The miniatures and some real files, built through a real BuildGrid. `nox -s farm` runs these."""

import base64
import gzip
import os
import re
import secrets
import shutil
import signal
import time
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler
from pathlib import Path

import buildgrid
import pytest
import real_slice
import standin
from miniature_full import ERAS, Mirror
from miniature_lite import TOOLS, Site, receipts
from serving import serving, serving_folder

from tfwheels.files import remove, sha256

pytestmark = [
    pytest.mark.proof,
    pytest.mark.skipif(
        os.uname().machine != "x86_64" or not (buildgrid.postgres() and shutil.which("apt-get")),
        reason="needs x86_64, apt and PostgreSQL: see tests/proofs/apt-packages.txt",
    ),
]

ONE = "--python=3.12"
EXECUTING, COMPLETED = "stage = 3", "stage = 4"


@pytest.fixture
def site(tmp_path):
    with serving_folder(tmp_path / "mirror") as url:
        site = Site(tmp_path, url)
        yield site
    for cache in tmp_path.glob("cache*"):
        remove(cache / "work")


@pytest.fixture
def farm(site):
    """Its two workers can see neither the site's cache nor any compiler."""
    with buildgrid.serving() as grid:
        for name in ("one", "two"):
            grid.add_worker(name, hidden=(site.cache, TOOLS))
        grid.wait_for("two", lambda: len(grid.sql("SELECT name FROM bots")) == 2)
        yield grid


def processes(errors):
    """How many came from the cache, ran on workers and ran here, in the last compile."""
    found = re.findall(r"(\d+) from the remote cache, (\d+) on workers, (\d+) here", errors)
    return tuple(map(int, found[-1]))


@contextmanager
def held_up(site, *flags):
    """A build that stays in the middle of one action until the block ends."""
    gate = site.root / "gate"
    gate.touch()
    with site.start(site.root / "wheels", ONE, gated(site), *flags) as build:
        try:
            while not gate.with_suffix(".reached").exists():
                assert build.poll() is None, build.stderr.read()
                time.sleep(0.1)
            yield build
        except BaseException:
            build.kill()  # Or it would wait for workers that may be gone.
            raise
        finally:
            gate.unlink()
        build.errors = build.communicate()[1]
    assert "Traceback" not in build.errors


def gated(site):
    return f"--bazel-flag=--define=gate={site.root / 'gate'}"


def elsewhere(site):
    """A cache at another path, which shares only downloads: it installs its own compilers."""
    cache = site.root / "cache-of-another-machine"
    cache.mkdir()
    (cache / "downloads").symlink_to(TOOLS / "downloads")
    return {"TFWHEELS_CACHE": str(cache)}


def holders(secret, *folders):
    """The files, and the command lines of running programs, that have the secret in them."""
    files = [Path(at, name) for top in folders for at, _, names in os.walk(top) for name in names]
    found = []
    for path in [*files, *Path("/proc").glob("[0-9]*/cmdline")]:
        with suppress(OSError, EOFError):
            if path.is_file() and not path.is_symlink():
                content = path.read_bytes()
                content = gzip.decompress(content) if path.suffix == ".gz" else content
                found += [path] if secret.encode() in content else []
    return found


def test_workers_with_no_compiler_do_all_the_work_though_one_is_killed(site, farm):
    flags = ("--arch=aarch64", f"--remote-executor={farm.url}", "--jobs=4")
    with held_up(site, *flags) as build:
        farm.wait_for("server", lambda: len(farm.jobs(f"NOT {COMPLETED}")) == 1)
        (victim,) = farm.jobs(EXECUTING)
        (action,) = farm.sql(f"SELECT name FROM jobs WHERE {EXECUTING}")
        farm.kill(victim)
    assert build.returncode == 0, build.errors

    done = farm.jobs(COMPLETED)
    assert set(done) == {"one", "two"}
    assert processes(build.errors) == (0, len(done), 0)
    assert farm.jobs(f"name = '{action}' AND n_tries > 1") == list({"one", "two"} - {victim})
    receipt = receipts(site.root / "wheels")["3.12"]
    assert (receipt["status"], receipt["build"]["actions"]["reused"]) == ("passed", 0)
    assert str(farm.port) not in re.findall(r"\w+", str(receipt))

    # The farm is no part of a step's key: without it, nothing is left to do.
    assert "start  " not in site.build(site.root / "again", ONE, gated(site), flags[0]).stderr


def test_a_lost_executor_is_an_error_and_the_build_goes_on_here(site, farm):
    with held_up(site, f"--remote-executor={farm.url}") as build:
        farm.kill("server")
    assert build.returncode == 1
    assert f"The executor {farm.url} failed" in build.errors
    assert "leave out --remote-executor" in build.errors

    site.build(site.root / "wheels", ONE, gated(site))
    assert receipts(site.root / "wheels")["3.12"]["build"]["actions"]["reused"] > 0


@pytest.mark.parametrize("arch", ["x86_64", "aarch64"])
def test_a_cache_folder_at_another_path_compiles_nothing(site, arch):
    with buildgrid.serving(execution=False) as grid:
        flags = (ONE, f"--arch={arch}", f"--remote-cache={grid.url}")
        cold = site.build(site.root / "cold", *flags)
        warm = site.build(site.root / "warm", *flags, env=elsewhere(site))

    hits, _, compiled = processes(cold.stderr)
    assert hits == 0 < compiled
    assert processes(warm.stderr) == (compiled, 0, 0)
    first, second = (receipts(site.root / name)["3.12"] for name in ("cold", "warm"))
    everything = first["build"]["actions"]["run"]
    assert second["build"]["actions"] == {"run": everything - compiled, "reused": compiled}
    assert sha256(next(site.root.glob("warm/*.whl"))) == first["sha256"]


def test_a_cache_lost_in_mid_build_is_a_warning(site):
    with (
        buildgrid.serving(execution=False) as grid,
        held_up(site, f"--remote-cache={grid.url}") as build,
    ):
        grid.kill("server")
    assert build.returncode == 0, build.errors
    assert build.errors.count(f"warning: The remote cache {grid.url} was lost") == 1
    assert receipts(site.root / "wheels")["3.12"]["status"] == "passed"


def test_a_token_reaches_the_service_and_nothing_else(site):
    key = secrets.token_hex(32)
    token = buildgrid.token(key)
    site.env["TFWHEELS_REMOTE_HEADERS"] = f"Authorization: Bearer {token}"
    with buildgrid.serving(execution=False, secret=key) as grid:
        with held_up(site, f"--remote-cache={grid.url}", "--json") as build:
            (helper,) = holders(token, site.cache)
            assert helper.stat().st_mode & 0o077 == 0
            build.send_signal(signal.SIGKILL)
        grid.wait_for("server", lambda: not site.processes() and not helper.exists())
        assert holders(token, site.root) == []

        done = site.build(site.root / "wheels", ONE, f"--remote-cache={grid.url}", "--json")
        assert "warning" not in done.stderr
        assert any(path.is_file() for path in (grid.folder / "cas").rglob("*"))
        assert token not in done.stdout + done.stderr
        assert holders(token, site.root) == []

        wrong = buildgrid.token(secrets.token_hex(32))
        site.env["TFWHEELS_REMOTE_HEADERS"] = f"Authorization: Bearer {wrong}"
        flags = (ONE, f"--remote-cache={grid.url}", "--bazel-flag=--define=again=yes")
        done = site.build(site.root / "refused", *flags)
    assert re.search(r"warning: .*UNAUTHENTICATED.*Building without it", done.stderr)
    assert wrong not in done.stderr
    assert holders(wrong, site.root) == []


def test_a_password_in_the_address_reaches_an_http_cache_and_nothing_else(site):
    password, kept = secrets.token_hex(16), {}
    login = base64.b64encode(f"ci:{password}/".encode()).decode()

    class Cache(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"

        def answer(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            status, content = 401, b""
            if self.headers["Authorization"] == f"Basic {login}":
                if self.command == "PUT":
                    kept[self.path] = body
                status = 200 if self.path in kept else 404
                content = kept.get(self.path, b"") if self.command == "GET" else b""
            self.send_response(status)
            self.send_header("Content-Length", str(len(content)))
            self.end_headers()
            self.wfile.write(content)

        do_GET = do_PUT = answer

        def log_message(self, *_):
            pass

    with serving(Cache) as url:
        address = url.replace("//", f"//ci:{password}%2F@")
        done = site.build(site.root / "wheels", ONE, f"--remote-cache={address}/team", "--json")
    assert sum(path.startswith("/team/ac/") for path in kept) == processes(done.stderr)[2] > 0
    for secret in (password, login):
        assert secret not in done.stdout + done.stderr
        assert holders(secret, site.root) == []


def test_x86_64_workers_with_no_compiler_or_emulator_compile_real_files_for_arm():
    """The wheel's rule is narrowed to a few libraries, so the build ends when it would package."""
    libraries = ["//tensorflow/tsl/lib/random:philox_random", "//tensorflow/tsl/platform:numbers"]
    libraries += ["//tensorflow/tsl/platform:scanner", "//tensorflow/tsl/platform:strcat"]
    narrowed = real_slice.NARROWED | {(real_slice.PIP, "build_pip_package", "data"): libraries}
    bench, user = standin.Bench.cleared(), standin.user()
    real_slice.serve(Mirror(bench.folder / "mirror"), user.give(bench.cache), "aarch64", narrowed)
    with buildgrid.serving() as grid:
        for name in ("one", "two"):
            grid.add_worker(name, hidden=(user.home, "/usr/libexec/qemu-binfmt"))
        flags = (*standin.in_image("aarch64"), "--python=3.11", "--jobs=4")
        flags += ("--bazel-flag=--check_visibility=false",)
        run = bench.build("slice", *flags, f"--remote-executor={grid.url}")
        done = grid.jobs(COMPLETED)

    assert run.result["mode"] == "cross" and "could not be packaged" in run.errors
    objects = list(bench.cache.glob("work/slice-*/tree/out/bazel-out/*/bin/**/*.o"))
    assert {"numbers", "scanner", "strcat"} <= {path.name.partition(".")[0] for path in objects}
    assert {path.read_bytes()[18:20] for path in objects} == {b"\xb7\0"}  # EM_AARCH64.
    assert processes(run.errors)[1] == len(done) == len(objects)


def test_in_a_container_a_worker_with_the_same_image_compiles():
    bench, user, image = standin.Bench.cleared(), standin.user(), standin.image()
    Mirror(bench.folder / "mirror").release(ERAS["2.14"], pythons=("3.10",))
    with buildgrid.serving() as grid:
        grid.add_worker("without-the-image")
        name, folder = f"tfwheels-worker-{grid.port}", user.give(grid.folder / "worker")
        shared = [f"--volume={path}:{path}" for path in (folder, buildgrid.TOOLS)]
        worker = grid.worker("inside", folder, f"--platform=container-image=docker://{image}")
        user.run("podman", "run", "--rm", "--detach", f"--name={name}", *shared, image, *worker)
        grid.held.callback(user.run, "podman", "rm", "--force", "--time=0", name)

        cold = bench.build("mini", *standin.in_image(), f"--remote-executor={grid.url}")
        assert cold.wheels[0]["status"] == "passed"
        hits, remote, local = processes(cold.errors)
        assert grid.jobs(COMPLETED) == ["inside"] * remote
        assert hits == 0 < remote and local > 0

        for area in ("results", "work"):
            remove(bench.cache / area)
        warm = bench.build("mini", *standin.in_image(), f"--remote-cache={grid.url}")
        assert warm.wheels[0]["build"]["actions"]["reused"] == processes(warm.errors)[0] >= remote
