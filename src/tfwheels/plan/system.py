"""Plans work with the system's own compiler and Python: an image's, or this machine's."""

from tfwheels.plan.inputs import Inputs
from tfwheels.plan.request import Request
from tfwheels.recipe.model import Compiler
from tfwheels.steps import cross_compiler
from tfwheels.steps.cross_compiler import CrossCompiler
from tfwheels.steps.install import Install, InstallWheels
from tfwheels.steps.runtime import Runtime
from tfwheels.steps.shell import Python, Shell


def shell(
    request: Request,
    inputs: Inputs,
    python: str,
    packages: InstallWheels | None = None,
    tools: tuple[str, ...] = (),
) -> Shell:
    setup, names = request.setup, request.recipe.tools
    if names is None:  # TensorFlow can do without it, and manylinux has unzip.
        names = ("zip",) if setup.builder.name == "x86_64" else ()
    names = tuple(dict.fromkeys((*tools, *names)))
    installed = (inputs.install(", ".join(names), setup.builder, *names),) if names else ()
    interpreter = None if request.image else inputs.python(python, setup.system)
    cross = _cross_compiler(request, inputs) if setup.builder != setup.system else None
    return Shell(request.environment, installed, Python(python, interpreter, packages), cross)


def runtime(request: Request, inputs: Inputs, python: str) -> Runtime:
    """What we compile for a known CPU is tested on it. The rest, where it was built."""
    target = request.target
    if request.image:
        return Runtime(target, Python(python, None), container=request.environment)
    return inputs.runtime(python, target, emulated=bool(target.cpu and target.cpu.qemu))


def compiler(request: Request) -> Compiler:
    """The system's own, as it was found there or else as the recipe expects it."""
    if request.system_compiler:
        return request.system_compiler
    recipe = request.recipe
    gcc = (recipe.gcc or ("10" if recipe.glibc == "2.17" else "14")).partition(".")[0]
    # CentOS 7's libstdc++ has only the old ABI, so manylinux2014's compiler gives no choice.
    return Compiler(f"gcc {gcc}", cxx_abi="old" if recipe.glibc == "2.17" else "new")


def _cross_compiler(request: Request, inputs: Inputs) -> CrossCompiler:
    environment, gcc = request.environment, compiler(request).major
    what = f"GCC {gcc} for {environment.arch.name}"
    packages = inputs.fetch_all(cross_compiler.packages(gcc, environment.arch))
    debian = Install(title=f"install Debian's {what}", subdir=None, packages=packages)
    return CrossCompiler(title=f"prepare {what}", environment=environment, gcc=gcc, debian=debian)
