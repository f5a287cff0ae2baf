import json
import os
import re
import shutil
import ssl
import subprocess
import threading
from http.server import HTTPServer

import pytest
import requests
from serving import Files, serving

from tfwheels.errors import Error
from tfwheels.executor import Host
from tfwheels.machine import Machine
from tfwheels.plan.options import Options
from tfwheels.recipe import catalog
from tfwheels.recipe.lock import File, WantConda
from tfwheels.run.choose import choose
from tfwheels.store import conda
from tfwheels.store.mirrors import Mirrors


@pytest.fixture(autouse=True)
def bare_home(tmp_path, monkeypatch):
    for name in list(os.environ):
        if name.startswith(("PIP_", "CONDA", "XDG_", "TFWHEELS_")) or "_proxy" in name.lower():
            monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(tmp_path))


def test_pips_variable_beats_its_files_and_ours_beats_both(tmp_path, monkeypatch):
    (tmp_path / ".config/pip").mkdir(parents=True)
    settings = "[global]\nindex-url = http://a.test/simple/\nextra_index_url =\n  http://b.test\n"
    (tmp_path / ".config/pip/pip.conf").write_text(settings)
    assert Mirrors(Host()).of("pypi") == ["http://a.test/simple", "http://b.test"]
    monkeypatch.setenv("PIP_INDEX_URL", "http://c.test")
    assert Mirrors(Host()).of("pypi") == ["http://c.test", "http://b.test"]
    monkeypatch.setenv("TFWHEELS_PYPI_MIRROR", "http://d.test")
    assert Mirrors(Host()).of("pypi") == ["http://d.test"]
    monkeypatch.setenv("TFWHEELS_PYPI_MIRROR", "/srv/simple/ ~/simple")
    assert Mirrors(Host()).of("pypi") == ["file:///srv/simple", f"file://{tmp_path}/simple"]


@pytest.mark.parametrize(
    "settings",
    [
        "channel_alias: http://a.test/",
        "custom_channels: {conda-forge: 'http://a.test'}",
        "mirrored_channels: {conda-forge: ['http://a.test/conda-forge']}",
        "channels: [defaults, 'http://a.test/conda-forge/']",
    ],
)
def test_each_way_to_mirror_conda_forge(tmp_path, settings):
    (tmp_path / ".condarc").write_text(settings)
    assert Mirrors(Host()).of("conda") == ["http://a.test/conda-forge"]


def test_pip_told_to_use_no_index_is_obeyed_from_any_of_its_files(tmp_path, monkeypatch):
    settings = "[install]\nno-index = yes\nfind-links = ~/wheels\n[global]\ncert = ~/ca.pem\n"
    (tmp_path / "site.conf").write_text(settings)
    (tmp_path / "ca.pem").touch()
    monkeypatch.setenv("PIP_CONFIG_FILE", str(tmp_path / "site.conf"))
    mirrors = Mirrors(Host())
    assert (mirrors.of("pypi"), mirrors.links()) == ([], [f"file://{tmp_path}/wheels"])
    assert mirrors.network("pypi").certificates == str(tmp_path / "ca.pem")


@pytest.mark.parametrize(
    "place", ["env/.condarc", ".config/conda/condarc", ".conda/condarc.d/site.yml", ".mambarc"]
)
@pytest.mark.parametrize("name", ["conda-forge-remote", "approved"])
def test_condas_settings_are_found_wherever_conda_looks(tmp_path, monkeypatch, place, name):
    monkeypatch.setenv("CONDA_PREFIX", str(tmp_path / "env"))
    (tmp_path / place).parent.mkdir(parents=True, exist_ok=True)
    (tmp_path / place).write_text(f"channels: ['http://a.test/{name}']")
    assert Mirrors(Host()).of("conda") == [f"http://a.test/{name}"]


@pytest.fixture
def apt(tmp_path, monkeypatch):
    """Real apt, with sources of our own and no lists."""
    if not shutil.which("apt-get"):
        pytest.skip("needs apt")
    (tmp_path / "apt.conf").write_text(f'Dir::Etc "{tmp_path}"; Dir::State::lists "{tmp_path}";')
    monkeypatch.setenv("APT_CONFIG", str(tmp_path / "apt.conf"))
    monkeypatch.setattr("tfwheels.store.settings.apt._debian_codename", lambda: "bookworm")
    return (tmp_path / "sources.list").write_text


def test_apts_debian_mirrors_and_not_its_other_sources(apt, tmp_path):
    (tmp_path / "listed").write_text("# cloud\nhttp://b.test/debian\tpriority:1\n")
    apt(
        "deb http://a.test/debian bookworm main\n"
        "deb http://security.test bookworm-security main\n"
        "deb http://vendor.test bookworm stable\n"
        f"deb mirror+file:{tmp_path}/listed bookworm main\n"
    )
    assert Mirrors(Host()).of("debian") == ["http://a.test/debian", "http://b.test/debian"]


@pytest.mark.parametrize("suite", ["bookworm", "noble"])
def test_the_default_sources_are_the_proven_ones_on_any_distribution(apt, suite):
    apt(f"deb http://a.test/ {suite} main\n")
    entry = catalog.find("lite-2.14")
    assert choose(entry, entry.recipe, Options(), Machine.here()).request.sources == "debian"


def test_the_snapshot_service_is_a_default_unless_the_mirrors_are_listed(monkeypatch):
    (usual,) = Mirrors(Host()).of("debian_snapshot")
    assert usual.startswith("https://snapshot.")
    monkeypatch.setenv("TFWHEELS_DEBIAN_MIRROR", "http://a.test")
    assert Mirrors(Host()).of("debian_snapshot") == []


def test_apts_proxies_by_host_and_direct(apt, tmp_path, monkeypatch):
    with (tmp_path / "apt.conf").open("a") as file:
        file.write("""
            Acquire::http::Proxy "http://all.test:3128";
            Acquire::http::Proxy::near.test "DIRECT";
            Acquire::https::Proxy::far.test "http://own.test";
        """)
    monkeypatch.setenv("no_proxy", "far.test,.lan.test")
    urls = ["http://a.test", "https://a.test", "http://near.test", "https://far.test"]
    network = Mirrors(Host()).network("debian")
    assert [network.proxy(url) for url in (*urls, "http://b.lan.test")] == [
        *("http://all.test:3128", "http://all.test:3128", "", "http://own.test", "")
    ]


def answering(word):
    class Handler(Files):
        def do_GET(self):
            self.send_response(200, word)
            self.end_headers()

    return Handler


def test_a_files_proxy_beats_the_environments_and_no_proxy_beats_both(tmp_path, monkeypatch):
    with serving(answering("direct")) as url, serving(answering("filed")) as filed:
        (tmp_path / ".condarc").write_text(f"proxy_servers: {{http: '{filed}'}}")
        session = Mirrors(Host()).network("conda").session()
        monkeypatch.setenv("http_proxy", url)
        assert session.get(url).reason == "filed"
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        assert session.get(url).reason == "direct"


@pytest.mark.skipif(not shutil.which("openssl"), reason="needs openssl")
def test_pips_trusted_host(tmp_path, monkeypatch):
    pem = tmp_path / "own.pem"
    request = "openssl req -x509 -newkey ed25519 -nodes -subj /CN=lab -keyout own.pem -out own.pem"
    subprocess.run(request.split(), cwd=tmp_path, check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(pem)
    with HTTPServer(("127.0.0.1", 0), answering("here")) as server:
        server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()

        def get(trusted):
            monkeypatch.setenv("PIP_TRUSTED_HOST", trusted)
            session = Mirrors(Host()).network("pypi").session()
            return session.get(f"https://127.0.0.1:{server.server_port}").reason

        assert get("a.test 127.0.0.1") == get(f"127.0.0.1:{server.server_port}") == "here"
        with pytest.raises(requests.exceptions.SSLError):
            get("a.test 127.0.0.1:1")
        server.shutdown()


def test_condas_order_among_mirrors(tmp_path):
    (tmp_path / ".conda").mkdir()
    (tmp_path / ".conda/.condarc").write_text(
        "channels: ['http://c.test/conda-forge']\ncustom_channels: {conda-forge: 'http://a.test'}"
    )
    (tmp_path / ".condarc").write_text(
        "channels: [conda-forge, 'http://b.test/conda-forge']\nchannel_alias: http://unused.test\n"
        "custom_channels: {other: 'http://unused.test'}\nproxy_servers:\n"
    )
    assert Mirrors(Host()).of("conda") == [f"http://{host}.test/conda-forge" for host in "abc"]


def test_the_solver_goes_down_the_mirrors_and_through_condas_proxy(tmp_path):
    record = {"name": "a", "version": "1", "build": "0", "build_number": 0, "sha256": "ab" * 32}

    class Proxy(Files):
        """Only a client that takes it for a proxy asks by the whole address."""

        def do_GET(self):
            if not re.fullmatch(rf"{proxy}/second/conda-forge/.*/repodata.json", self.path):
                return self.send_error(404)
            self.send_response(200)
            self.end_headers()
            listed = {"a-1-0.conda": record | {"subdir": "noarch"}} if "noarch" in self.path else {}
            return self.wfile.write(json.dumps({"packages.conda": listed}).encode())

        def do_HEAD(self):
            self.send_error(404)

    with serving(Proxy) as proxy:
        channels = [f"{proxy}/{name}/conda-forge" for name in ("first", "second")]
        settings = {"channels": channels, "proxy_servers": {"http": proxy}}
        (tmp_path / ".condarc").write_text(json.dumps(settings))
        found = conda.solve(WantConda("linux-64", ("a",)), Mirrors(Host()), tmp_path / "cache")
    assert found == (File("conda:noarch/a-1-0.conda", "ab" * 32),)


@pytest.mark.parametrize(
    ("origin", "name", "text", "said"),
    [
        ("pypi", ".pip/pip.conf", "index-url = me s3cr3t", "pip.conf, line 1"),
        ("pypi", ".pip/pip.conf", "[global]\nme s3cr3t", "pip.conf, line 2"),
        ("pypi", ".pip/pip.conf", '[global]\nindex-url = "http://s3cr3t@a.test"', "is neither"),
        ("pypi", ".pip/pip.conf", "[global]\nindex-url = http://a.test # s3cr3t", "is neither"),
        ("conda", ".condarc", "channel_alias: me:s3cr3t@a.test", "is neither"),
        ("conda", ".condarc", "a: 1\nb: me: s3cr3t", ".condarc, line 2"),
        ("conda", ".condarc", "channels:\n  - me: s3cr3t", "channels[0]"),
        ("conda", ".condarc", "channels:\n  me: s3cr3t", "channels"),
        ("conda", ".condarc", "- s3cr3t", "Expected `object`"),
    ],
)
def test_bad_settings_are_named_but_not_quoted(tmp_path, origin, name, text, said):
    (tmp_path / ".pip").mkdir()
    (tmp_path / name).write_text(text, encoding="utf-8" if origin == "pypi" else "utf-8-sig")
    with pytest.raises(Error) as raised:
        Mirrors(Host()).of(origin)
    assert said in raised.value.message and "s3cr3t" not in raised.value.message
