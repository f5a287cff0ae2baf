"""Makes an archive of the C library, and tests it as a C programmer would use it."""

import gzip
import io
import re
import shutil
import tarfile
from collections.abc import Mapping
from pathlib import Path

from tfwheels.errors import Error
from tfwheels.executor import Command
from tfwheels.steps.base import Part, Step
from tfwheels.steps.commands import Environment, succeeded
from tfwheels.steps.context import Context
from tfwheels.steps.runtime import Runtime, Sandbox
from tfwheels.steps.sbom import LICENCES
from tfwheels.store import archives
from tfwheels.wheelhouse.receipt import Trial

PUBLIC = (
    *("builtin_ops", "c/builtin_op_data", "c/c_api", "c/c_api_experimental", "c/c_api_opaque"),
    *("c/c_api_types", "c/common", "profiling/telemetry/c/profiler"),
    *("async/c/async_kernel", "async/c/async_signature_runner", "async/c/task", "async/c/types"),
    *("async/interop/c/attribute_map", "async/interop/c/constants", "async/interop/c/types"),
    *("delegates/external/external_delegate", "delegates/external/external_delegate_interface"),
)
_XNNPACK = "delegates/xnnpack/xnnpack_delegate"
_INCLUDE = re.compile(rb'(?m)^#include "(tensorflow/[^"]+)"')


class PackLibrary(Step):
    """The same files always give the same bytes."""

    area = "results"

    name: str
    library: Part
    tree: Step
    texts: Mapping[str, str]
    has_xnnpack: bool

    @property
    def filename(self) -> str:
        return f"{self.name}.tar.gz"

    def run(self, context: Context) -> None:
        results = context.results
        tree, licences = results.path(self.tree), results.path(self.library.step) / LICENCES
        public = (*PUBLIC, _XNNPACK) if self.has_xnnpack else PUBLIC
        files = {f"include/{name}": tree / name for name in _headers(tree, public)}
        files |= {f"licenses/{it.relative_to(licences)}": it for it in licences.rglob("*")}
        files["licenses/LICENSE"] = tree / "LICENSE"
        files[f"lib/{self.library.path}"] = results.path(self.library)
        contents = {name: path.read_bytes() for name, path in files.items() if path.is_file()}
        contents |= {name: text.encode() for name, text in self.texts.items()}
        with (
            gzip.GzipFile(context.out / self.filename, "wb", mtime=0) as zipped,
            tarfile.open(fileobj=zipped, mode="w") as tar,
        ):
            for name, content in sorted(contents.items()):
                member = tarfile.TarInfo(f"{self.name}/{name}")
                member.size = len(content)
                tar.addfile(member, io.BytesIO(content))


def _headers(tree: Path, public: tuple[str, ...]) -> list[str]:
    """The public ones, and all that they include."""
    names = [f"tensorflow/lite/{name}.h" for name in public]
    for name in names:
        found = map(bytes.decode, _INCLUDE.findall((tree / name).read_bytes()))
        names += [each for each in dict.fromkeys(found) if each not in names]
    return names


class TryLibrary(Step):
    """Compiles a program with nothing but the archive, and runs it. Its result is that archive."""

    area = "results"
    kind = "test"
    revision = 2

    archive: PackLibrary
    program: str
    zig: Step
    zig_target: str
    environment: Environment
    runtime: Runtime

    @property
    def filename(self) -> str:
        return self.archive.filename

    def run(self, context: Context) -> None:
        results = context.results
        archive = Path(shutil.copy(results.path(self.archive), context.out))
        with results.scratch() as folder:
            archives.unpack(archive, folder)
            (folder / "test.c").write_text(self.program)
            cc = [f"{results.path(self.zig)}/zig", "cc", "-target", *self.zig_target.split()]
            cc += ["-O2", "test.c"]
            cc += ["-Iinclude", "-Llib", "-ltensorflowlite_c", "-Wl,-rpath,$ORIGIN/lib", "-otest"]
            env = {f"ZIG_{each}_CACHE_DIR": "cache" for each in ("GLOBAL", "LOCAL")}
            remedy = "Do not ship it. The log may show why."
            context.commands.within(self.environment).run(
                Command(cc, env, folder), f"A program does not compile with {archive.name}", remedy
            )
            result = Sandbox(self.runtime, folder, results, context.commands).execute(
                folder / "test"
            )
            succeeded(result, f"{archive.name} failed its test", remedy)
            if "computes correctly" not in result.output:
                raise Error(f"The test of {archive.name} exited before its end.", remedy)
        context.record.trials = (Trial.now("C program", True, {}),)
