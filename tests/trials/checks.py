"""What is tried in a cell. Each check raises Failed, or returns."""

import ast
import re
import shutil
from pathlib import Path

from rehearsal import RELEASED, interpreter, run
from trials.cell import Failed, finished
from trials.released import Released

from tfwheels.plan.sources import unpack
from tfwheels.recipe import catalog
from tfwheels.steps.base import Part
from tfwheels.wheel.elf import read_elf
from tfwheels.wheel.platforms import Platform, policy_of

PROGRAMS = Path(__file__).with_name("programs")
HEADERS = r"/include/(?!external/(?!eigen|ml_dtypes|nsync|highwayhash|farmhash))"
HEADERS += "|/xla_aot_runtime_src/|libtensorflow_framework"

# The tree's rule for its convolutions defines these, and an older Eigen reads none of them.
_DEFINES = ("-DEIGEN_ALTIVEC_USE_CUSTOM_PACK=0", "-DEIGEN_NEON_GEBP_NR=4")
_DEFINES += ("-DEIGEN_USE_AVX512_GEMM_KERNELS=0",)
_INTRINSICS = "third_party/xla/xla/codegen/intrinsic/cpp"


def kernels(bench, package):
    """Matrix products, a convolution and quantizing casts, on the release's own Eigen."""
    headers = sorted(package.glob("include/**/eigen_spatial_convolutions.h"))
    convolutions = [f'-DSPATIAL_CONVOLUTIONS="{path}"' for path in headers[-1:]]
    compiled = bench.compile(PROGRAMS / "kernels.cc", *includes(package), *convolutions, *_DEFINES)
    _run(bench, linked(bench, "kernels", compiled))


def sources(bench, package):
    """The wheel's own source files of XLA's conversions of halves and its float product."""
    names = ("runtime_fp16.cc", "runtime_single_threaded_matmul_f32.cc", "dot_lib_f32.cc")
    root = package / "xla_aot_runtime_src"
    for path in (path for name in names for path in root.glob(f"**/{name}")):
        bench.compile(path, *includes(package))


def library(bench, package):
    """The C++ library, as the newer half of it is linked into a module. On Arm, OpenMP too."""
    size = {"old": 8, "new": 32}[bench.cell.request.compiler.cxx_abi]
    openmp = ["-fopenmp"] if bench.openmp else []
    (script := bench.folder / "exports").write_text("{ global: Main; local: *; };")
    compiled = bench.compile(PROGRAMS / "library.cc", f"-DSTRING_SIZE={size}", *openmp)
    options = ["-shared", "-Wl,-z,defs", f"-Wl,--version-script={script}", *openmp]
    options += [f"-Wl,-rpath,{bench.path(bench.openmp)}"] if bench.openmp else []
    module = linked(bench, "library.so", compiled, *options)
    _run(bench, linked(bench, "load", bench.compile(PROGRAMS / "load.c"), "-ldl"), module)


def custom_op(bench, package):
    """An operator that is compiled as our wheel would be loads into upstream's, and computes."""
    compiled = bench.compile(PROGRAMS / "custom_op.cc", *includes(package))
    framework = max(package.glob("libtensorflow_framework.so*"), key=lambda it: it.stat().st_size)
    module = linked(bench, "custom_op.so", compiled, "-shared", framework)
    sandbox = installed(bench, Released(bench.cell.name, bench.cell.arch))
    finished(sandbox.python(PROGRAMS / "custom_op.py", sandbox.site, module))


def depthwise(bench, package):
    """Lite's depthwise kernels for Arm, in the nearest text that is served."""
    is_late = bench.cell.release >= (2, 18)
    chromium = _chromium(bench)
    lite = chromium / "tflite/src" if is_late else _debian(bench, "lite-2.14", ("tensorflow/lite",))
    flags = [f"-I{each}" for each in (lite, chromium / "ruy/src", chromium / "gemmlowp/src")]
    flags += ["-std=c++17", *includes(package)]
    flags += ["-DMIXES_VECTOR_TYPES"] if bench.cell.release <= (2, 10) else []
    own = (
        lite / "tensorflow/lite/kernels/internal" / it for it in ("common.cc", "runtime_shape.cc")
    )
    files = [PROGRAMS / "depthwise.cc", *filter(Path.exists, own)]
    _run(bench, linked(bench, "depthwise", *(bench.compile(each, *flags) for each in files)))


def bitcode(bench, package):
    """XLA has the C++ compiler turn two files into LLVM's bitcode, with flags of its own."""
    tree = _chromium(bench) / "tflite/src"
    rule = (tree / _INTRINSICS / "cc_to_llvm_ir.bzl").read_text()
    flags = ast.literal_eval(re.search(r"(?s)compile_flags = (\[.*?\])", rule)[1])
    for name in ("tanh.cc", "eigen_unary.cc"):
        source = tree / _INTRINSICS / name
        compiled = bench.compile(source, f"-I{tree}/third_party/xla", *includes(package), *flags)
        if compiled.read_bytes()[:4] != b"BC\xc0\xde":
            raise Failed(f"{name} was not compiled to bitcode")


def of(cell):
    """The checks of a cell. Those that no CPU's flags can change are made in the portable one."""
    wanted = {
        kernels: True,
        sources: not cell.cpu and cell.release >= (2, 2),
        depthwise: cell.arch == "aarch64",
        bitcode: cell.release >= (2, 21),
        library: not cell.cpu,
        custom_op: not cell.cpu and (cell.name, cell.arch) in RELEASED,
    }
    return [check for check, is_wanted in wanted.items() if is_wanted]


def includes(package):
    root = package / "include"
    others = [*root.glob("external/ml_dtypes*"), *root.glob("external/nsync/public")]
    return [f"-isystem{each}" for each in (root, *others)]


def installed(bench, released):
    """A sandbox with that wheel, and the caps that its requirements have since come to need."""
    sandbox = bench.sandbox(released.python, released=True)
    caps = {"numpy<2": (2, 18), "protobuf<3.21": (2, 11)}
    wanted = [cap for cap, until in caps.items() if released.release < until]
    wheel = Path(shutil.copy(released.path, bench.folder / released.path.name.partition("-")[2]))
    if released.release >= (2, 7):
        sandbox.install(wheel.name, [wheel, *wanted], [], bench.runner.mirrors)
    else:  # Some of their requirements have only an sdist.
        pip = [interpreter(released.python) / "bin/python", "-m", "pip", "install", "--no-compile"]
        run([*pip, "--prefer-binary", f"--target={sandbox.site}", wheel, *wanted])
    if released.arch != "x86_64":  # QEMU would take a minute over it.
        folders = [*sandbox.site.glob("keras"), sandbox.site / "tensorflow/python"]
        run([interpreter(released.python) / "bin/python", "-m", "compileall", "-q", *folders])
    return sandbox


def linked(bench, name, *arguments):
    """It must need no more of a system than the wheel's tag allows."""
    path, tag = bench.link(name, *arguments), bench.cell.request.platform
    with path.open("rb") as file:
        elf, policy = read_elf(file, name), policy_of(Platform.parse(tag))
    for _, version in elf.versions:
        if not policy.allows_version(*version.partition("_")[::2]):
            raise Failed(f"{name} needs {version}, which {tag} does not allow")
    return path


def _run(bench, *argv):
    if bench.can_run:
        finished(bench.sandbox().execute(*argv))


def _chromium(bench):
    folders = (
        "tflite/src/tensorflow/lite",
        "tflite/src/tensorflow/compiler/mlir/lite",
        f"tflite/src/{_INTRINSICS}",
        "ruy/src",
        "gemmlowp/src",
    )
    return (
        _debian(bench, "lite-2.22", tuple(f"third_party/{each}" for each in folders))
        / "third_party"
    )


def _debian(bench, name, folders):
    """Some folders of the archive that a Lite recipe takes TensorFlow from."""
    archive = catalog.find(name).recipe.debian.tensorflow
    return bench.path(Part(bench.settled(lambda inputs: unpack(inputs, archive, folders))))
