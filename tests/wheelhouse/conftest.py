import os
import subprocess
import sys
import threading
from contextlib import contextmanager
from dataclasses import dataclass
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from wsgiref.simple_server import WSGIRequestHandler, make_server

import pypiserver
import pytest
from packaging.tags import parse_tag
from passlib.apache import HtpasswdFile

from tfwheels import cli
from tfwheels.machine import Machine
from tfwheels.wheel.create import write_wheel
from tfwheels.wheelhouse.folder import Wheelhouse
from tfwheels.wheelhouse.receipt import Actions, Build, Receipt, Trial

PASSWORD = "s3cr3t p@ss/<&>"


@pytest.fixture(autouse=True)
def isolated(tmp_path, monkeypatch):
    """No setting of the developer's may send a test to a real index, or lend it credentials."""
    for name in list(os.environ):
        if name.startswith(("TWINE_", "PIP_")) or name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("PYTHON_KEYRING_BACKEND", "keyring.backends.null.Keyring")
    monkeypatch.setattr("time.sleep", lambda _: None)
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def password(isolated, monkeypatch):
    monkeypatch.setenv("TWINE_USERNAME", "builder")
    monkeypatch.setenv("TWINE_PASSWORD", PASSWORD)
    return PASSWORD


@pytest.fixture
def run(capsys):
    """The command, in this process. No test may see the password in what it prints."""

    def run(*arguments):
        status = 0
        try:
            cli.main(list(map(str, arguments)))
        except SystemExit as stop:
            status = stop.code
        out, err = capsys.readouterr()
        assert "s3cr3t" not in out + err
        return subprocess.CompletedProcess(arguments, status, out, err)

    return run


@pytest.fixture
def make(tmp_path):
    """Put a wheel in the wheelhouse. With `passed` None its receipt says untested."""

    def make(name="demo", version="1.0", *, tag="py3-none-any", code="", passed=True, **more):
        house = Wheelhouse(tmp_path / more.pop("folder", "wheelhouse"))
        build = None
        if pythons := more.pop("pythons", None):
            where = (Machine.here(), (), Actions(1, 0))
            build = Build("demo", version, "aarch64", pythons[0], pythons, "", "", (), (), *where)
        wheel = write_wheel(
            house.path,
            name=name,
            version=version,
            tag=next(iter(parse_tag(tag))),
            metadata={key.replace("_", "-").title(): value for key, value in more.items()},
            files={f"{name}.py": f"VERSION = {version!r}\n{code}".encode()},
        )
        trials = () if passed is None else (Trial("smoke", passed),)
        house.record(wheel, Receipt.of(wheel, trials, build))
        return wheel

    return make


@pytest.fixture(params=["pip", "uv"])
def install(request, tmp_path_factory):
    """Run printed commands with a real installer, into one environment. Returns its files.

    `pypi` is the address of the main index.
    """
    venv = tmp_path_factory.mktemp("venv")
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", venv], check=True)
    python = venv / "bin/python"
    installers = {
        "pip": f'{sys.executable} -m pip --python {python} --no-cache-dir "$@"',
        "uv": f'{sys.executable} -m uv pip "$@" --python {python} --no-cache --no-config',
    }

    def install(script, pypi=None):
        index = pypi or tmp_path_factory.mktemp("empty").as_uri()
        env = {"PIP_INDEX_URL": index, "UV_INDEX_URL": index, "PIP_CONFIG_FILE": os.devnull}
        env["PIP_DISABLE_PIP_VERSION_CHECK"] = "1"
        shell = f"pip() {{ {installers[request.param]}; }}\n{script}"
        done = subprocess.run(["/bin/sh", "-ec", shell], env=env, capture_output=True)
        assert done.returncode == 0, done.stderr
        return {path.name: path.read_text() for path in venv.glob("lib/*/site-packages/*.py")}

    return install


@contextmanager
def serving(server):
    thread = threading.Thread(target=server.serve_forever, args=(0.01,))
    thread.start()
    with server:
        yield f"http://127.0.0.1:{server.server_port}/"
        server.shutdown()
    thread.join()


class Quiet(WSGIRequestHandler):
    def log_message(self, *_):
        pass


@dataclass
class Server:
    url: str
    root: Path
    port: int

    def files(self):
        return {path.name: path.read_bytes() for path in self.root.iterdir()}


@pytest.fixture
def server(request, tmp_path):
    """A real pypiserver. The parameter, if any, lists the actions that need the password."""
    root = tmp_path / "served"
    root.mkdir()
    users = HtpasswdFile(str(tmp_path / "htpasswd"), new=True, default_scheme="ldap_sha1")
    users.set_password("builder", PASSWORD)
    users.save()
    app = pypiserver.app(
        roots=[root],
        password_file=users.path,
        authenticate=getattr(request, "param", ["update"]),
        disable_fallback=True,
        backend_arg="simple-dir",
    )
    httpd = make_server("127.0.0.1", 0, app, handler_class=Quiet)
    with serving(httpd) as url:
        yield Server(url, root, httpd.server_port)


class Relay(BaseHTTPRequestHandler):
    """Passes requests on, but first plays the faults that are queued for their method.

    A fault is "drop", "drop the answer", (status, body[, headers]), a function that rewrites
    the answer's body, or None.
    """

    log_message = Quiet.log_message

    def relay(self):
        self.server.seen.append((self.command, self.path, self.headers["Authorization"]))
        queue = self.server.faults[self.command]
        fault = queue.pop(0) if queue else None
        if fault == "drop":
            return
        body = self.rfile.read(int(self.headers["Content-Length"] or 0))
        if isinstance(fault, tuple):
            self.answer(*fault)
            return
        upstream = HTTPConnection("127.0.0.1", self.server.upstream)
        upstream.request(self.command, self.path, body, dict(self.headers))
        response = upstream.getresponse()
        data = response.read()
        upstream.close()
        if fault != "drop the answer":
            kind = {"Content-Type": response.headers["Content-Type"]}
            self.answer(response.status, fault(data) if fault else data, kind)

    do_GET = do_POST = relay

    def answer(self, status, body, headers=()):
        self.send_response(status)
        for name, value in dict(headers, **{"Content-Length": len(body)}).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)


@pytest.fixture
def proxy(server):
    httpd = ThreadingHTTPServer(("127.0.0.1", 0), Relay)
    httpd.upstream, httpd.faults, httpd.seen = server.port, {"GET": [], "POST": []}, []
    httpd.posts = lambda: sum(method == "POST" for method, _, _ in httpd.seen)
    with serving(httpd) as httpd.url:
        yield httpd
