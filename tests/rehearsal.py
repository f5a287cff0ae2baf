"""Runs `tfwheels build` with a shipped recipe, and a Bazel that "compiles" the released wheel.

The tree that the build patches has that wheel's own setup.py. All other steps are the real ones.
"""

import json
import os
import re
import shutil
import subprocess
import sys
import zipfile
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from pathlib import Path
from tempfile import TemporaryDirectory

import standin
import standin_image
from miniature_full import Mirror, archive
from packaging.version import Version
from standin_image import CACHE, mirrors

from tfwheels import Release
from tfwheels.files import remove, sha256
from tfwheels.recipe import catalog
from tfwheels.recipe.lock import LOCK, File, Lock
from tfwheels.store.download import Downloader
from tfwheels.target import ARCHES

FOLDER = Path(__file__).parent / "released"
PIP = "tensorflow/tools/pip_package"
SETUP = f"{PIP}/setup.py"

# Who has released each architecture's wheels, with the smallest first, and since when.
PROJECTS = {
    "x86_64": ("tensorflow-cpu", "tensorflow"),
    "aarch64": ("tensorflow-aarch64", "tensorflow"),
}
RELEASED = [
    (name, arch)
    for arch, first in (("x86_64", (1,)), ("aarch64", (2, 7)))
    for name, entry in catalog.entries().items()
    if entry.recipe.product == "tensorflow" and isinstance(entry.recipe.source, Release)
    if Version(entry.recipe.source.version).release >= first
]


def run(argv, **options):
    """Run a command that must succeed."""
    done = subprocess.run(
        list(map(str, argv)),
        **{"stdin": subprocess.DEVNULL, "capture_output": True, "text": True} | options,
    )
    assert done.returncode == 0, done.stdout[-4000:] + done.stderr[-4000:]
    return done


def downloader():
    return Downloader(mirrors(), log=lambda _: None, progress=lambda _: None)


@cache
def releases(project):
    return list(downloader().releases(project))


def released_pythons(line):
    """Those from 3.6 on that any release of the line has a Linux wheel for."""
    pattern = rf"tensorflow-{re.escape(line)}\.\d+-cp3(\d+)-.*linux.*_x86_64\.whl"
    found = (re.fullmatch(pattern, each.filename) for each in releases("tensorflow"))
    minors = {int(match[1]) for match in found if match}
    return tuple(f"3.{minor}" for minor in sorted(minors) if minor >= 6)


@cache
def interpreter(version):
    """An installation of this machine's, with the newest pip that runs on it."""
    prefix = CACHE / f"python{version}-pip"
    standin_image.install_conda(prefix, prefix, "linux-64", f"python={version}", "pip", "libstdcxx")
    return prefix


@dataclass
class Rehearsal:
    """x86_64 is built on the host. aarch64 needs a container, which sees only the cache."""

    name: str
    arch: str
    place: str = "released"
    receipts: list = field(default_factory=list)

    @cached_property
    def entry(self):
        return catalog.find(self.name)

    @property
    def python(self):
        return self.entry.recipe.pythons[-1]

    @cached_property
    def cache(self):
        home = CACHE if self.arch == "x86_64" else standin.user().home
        return home / f"cache-{self.place}-{standin.WORKER}"

    @property
    def folder(self):
        return self.cache / "rehearsal"

    @property
    def wheel(self):
        (wheel,) = self.folder.glob("wheelhouse/tensorflow*.whl")
        return wheel

    @contextmanager
    def cleared(self):
        """These hold gigabytes, and a wheel that must never ship."""
        with ExitStack() as stack:
            for name in ("rehearsal", "results", "sources", "work"):
                remove(self.cache / name)
                stack.callback(remove, self.cache / name)
            yield self

    @cached_property
    def released(self):
        version, tag = self.entry.recipe.source.version, self.python.replace(".", "")
        pattern = rf"\w+-{re.escape(version)}-cp{tag}-cp{tag}m?-.*linux.*_{self.arch}\.whl"
        project, found = next(
            (project, each)
            for project in PROJECTS[self.arch]
            for each in releases(project)
            if re.fullmatch(pattern, each.filename)
        )
        self.folder.mkdir(parents=True, exist_ok=True)
        file = File(f"pypi:{project}/{found.filename}", found.digests.get("sha256", ""))
        downloader().fetch(file, self.folder / found.filename)
        return self.folder / found.filename

    def build(self, tree=None):
        """Leaves ./wheelhouse in the folder. `tree` is an archive of the real source."""
        recipe, mirror = self.entry.written, Mirror(self.folder / "mirror")
        if not tree:
            patches = {name: self.entry.patch(name) for name in recipe.patches}
            patches = {name: _only(SETUP, text) for name, text in patches.items() if SETUP in text}
            for name, text in patches.items():
                mirror.put(f"recipes/{name}", text.encode())
            requires = recipe.build_requires
            if patches and Version(self.name) >= Version("2.14"):  # The tree's Python has its own.
                requires += ("setuptools", "wheel")
            recipe = replace(recipe, patches=tuple(patches), build_requires=requires)
        if self.arch != "x86_64":  # Only a compile runs them, and 2.21's are not served for Arm.
            recipe = replace(recipe, tools=None)
        mirror.recipe(self.entry.path.stem, replace(recipe, disk_gb=3))

        pin, suffix = recipe.bazel.version, self.arch.replace("aarch64", "arm64")
        bazel = (FOLDER / "bazel.sh").read_text().replace("@FOLDER@", str(self.folder))
        binary = f"bazelbuild/bazel/releases/download/{pin}/bazel-{pin}-linux-{suffix}"
        source = f"tensorflow/tensorflow/archive/v{recipe.source.version}.tar.gz"
        served = {
            binary: bazel.replace("@PIN@", pin).encode(),
            source: tree or archive("tensorflow", self._tree(patched=bool(recipe.patches))),
        }
        files = (File(f"github:{k}", sha256(mirror.put(k, v))) for k, v in served.items())
        lock = LOCK.dumps(Lock(files=tuple(files)))
        mirror.put(f"recipes/locks/{self.entry.path.stem}.json", lock.encode())

        place = ["--engine=host"]
        if self.arch != "x86_64":
            image = bare_image(self.arch, self.python)
            place = ["--engine=podman", f"--image={image}", "--mode=emulated"]
        options = [f"--arch={self.arch}", f"--python={self.python}", *place, "--json"]
        done = self.tfwheels("build", self.name, *options)
        assert self._setup is None or "not known before the compile" not in done.stderr, done.stderr
        self.receipts = json.loads(done.stdout)["wheels"]

    def tfwheels(self, *arguments):
        env = {
            "TFWHEELS_CACHE": str(self.cache),
            "TFWHEELS_GITHUB_MIRROR": (self.folder / "mirror").as_uri(),
            "TFWHEELS_RECIPES": str(self.folder / "mirror/recipes"),
        }
        if self.arch == "x86_64":
            argv = [sys.executable, "-m", "tfwheels", *arguments]
            return run(argv, env=os.environ | env, cwd=self.folder)
        user = standin.user()
        user.give(self.cache)
        return user.run(standin.installed_tfwheels(), *arguments, env=env, cwd=self.folder)

    @cached_property
    def _setup(self):
        with zipfile.ZipFile(self.released) as wheel:
            names = [name for name in wheel.namelist() if name.endswith("pip_package/setup.py")]
            return wheel.read(names[0]).decode() if names else None

    def _tree(self, *, patched):
        flags = " ".join(flag for group in self.entry.recipe.flags for flag in group.flags)
        configs = re.findall(r"--config=(\S+)", flags)
        files = {
            ".bazelrc": "".join(f"build:{name} --announce_rc\n" for name in configs),
            "WORKSPACE": "",
            "configure.py": "",
            f"{PIP}/README_ut.md": "",  # tensorflow-aarch64's setup.py quotes its test report.
            "README_ut.md": "",
            f"{PIP}/build_pip_package.sh": (FOLDER / "package.py").read_text(),
            "released.json": json.dumps({"wheel": str(self.released), "patched": patched}),
        }
        return files | ({SETUP: self._setup} if self._setup else {})


def _only(path, patch):
    """The part of a patch that changes one file."""
    return next(part for part in re.split(r"(?m)^(?=--- a/)", patch) if f"+++ b/{path}" in part)


@cache
def bare_image(arch, python):
    """A shell and one Python, on Debian 11's glibc. QEMU runs it as our oldest CPU.

    Nothing is compiled in it, so the other programs that an image must have only fail.
    """
    name, user = f"localhost/shell_{arch}:{python}", standin.user()
    standin.emulate(arch)
    if user.run("podman", "image", "exists", name, check=False).returncode == 0:
        return name
    with TemporaryDirectory(dir=CACHE) as folder:
        (root := Path(folder)).chmod(0o755)
        packages = standin_image._with_libraries(arch, "bash", "coreutils", "libstdc++6")
        standin_image._extract_debs(root, arch, packages)
        for each in ("opt/python", "tmp", "usr/local/bin"):
            (root / each).mkdir(parents=True)
        (root / "bin/sh").symlink_to("bash")
        for program in ("g++", "gcc", "patch", "patchelf", "unzip", "which"):
            (root / "usr/local/bin" / program).symlink_to("/bin/false")
        standin_image._lay_python(root, arch, python)
        settings = ("PATH=/usr/local/bin:/usr/bin:/bin", f"QEMU_CPU={ARCHES[arch].baseline_cpu}")
        options = [f"--change=ENV {each}" for each in settings]
        options += ["--os=linux", f"--arch={standin_image.DEBIAN_ARCH[arch]}"]
        pack = ["tar", "--create", "--owner=0", "--group=0", "--directory", root, "."]
        with subprocess.Popen(pack, stdout=subprocess.PIPE) as tar:
            user.run("podman", "import", "-q", *options, "-", name, stdin=tar.stdout)
    return name


def lay_out_runfiles(released, tree, script, python, packaging):
    """Put 2.14's released files where Bazel leaves them for `script`, which packages them.

    `python` is an installation of the interpreter, and `packaging` holds setuptools and wheel.
    """
    runfiles = script.with_suffix(".runfiles")
    ours = runfiles / "org_tensorflow"
    with zipfile.ZipFile(released) as wheel:
        wheel.extractall(
            ours, [name for name in wheel.namelist() if name.startswith("tensorflow/")]
        )
    package = ours / "tensorflow"
    include = (package / "include").rename(script.with_name("include"))
    shutil.copytree(include / "tensorflow", package, dirs_exist_ok=True)
    for repository in (include / "external").iterdir():
        repository.rename(runfiles / repository.name)

    configured = runfiles / "local_config_python"
    virtual = runfiles / "local_config_cuda/cuda/_virtual_includes/cuda_headers_virtual"
    library = package / "libtensorflow_cc.so.2"
    moves = {
        configured / "numpy_include": runfiles / "pypi_numpy/site-packages/numpy/core/include",
        include / "google": runfiles / "com_google_protobuf/src/google",
        include / "third_party/eigen3": ours / "third_party/eigen3",
        include / "third_party/gpus": virtual / "third_party/gpus",
        package / "THIRD_PARTY_NOTICES.txt": package / "tools/pip_package/THIRD_PARTY_NOTICES.txt",
        library: script.with_name(library.name),
    }
    for source, destination in moves.items():
        destination.parent.mkdir(parents=True, exist_ok=True)
        source.replace(destination)
    shutil.rmtree(configured)
    (ours / "_solib_k8").mkdir()

    hermetic = runfiles / "python_x86_64-unknown-linux-gnu"
    links = {
        library: moves[library],
        ours / "LICENSE": tree / "LICENSE",
        hermetic / "bin": python / "bin",
        hermetic / "include": python / "include",
        runfiles / "pypi_wheel/site-packages": packaging,
    }
    for link, destination in links.items():
        link.parent.mkdir(exist_ok=True)
        link.symlink_to(destination)
