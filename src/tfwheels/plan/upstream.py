"""How TensorFlow's own tree makes its wheel, which has changed over the releases."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from packaging.version import Version

from tfwheels.recipe.model import Compiler, Recipe
from tfwheels.steps.bazel.outputs import Output, WheelRule, WheelScript

_PIP = "tensorflow/tools/pip_package"
_SCRIPT = WheelScript(f"{_PIP}/build_pip_package")


@dataclass(frozen=True, kw_only=True)
class Conventions:
    target: str = f"//{_PIP}:build_pip_package"
    output: Output = _SCRIPT
    hermetic_python: str | None = None  # The variable by which the tree picks its own Python.
    answers: Mapping[str, str] = field(default_factory=dict)  # To configure, beyond the usual.
    # For a recipe that names none, where GCC cannot serve. It makes no era of its own.
    compiler: Compiler | None = field(default=None, compare=False)


_WHEEL_RULE = Conventions(
    hermetic_python="HERMETIC_PYTHON_VERSION",
    target=f"//{_PIP}:wheel",
    output=WheelRule(f"{_PIP}/wheel_house"),
)

# By the first release of each.
CONVENTIONS = {
    "0": Conventions(answers={"TF_ENABLE_XLA": "0"}),
    "2.2": Conventions(),  # configure no longer asks about XLA.
    "2.14": Conventions(hermetic_python="TF_PYTHON_VERSION"),
    "2.17": _WHEEL_RULE,
    # Built by GCC, 2.20 does not import. From 2.21, XLA has the compiler write LLVM's bitcode.
    "2.20": replace(_WHEEL_RULE, compiler=Compiler("clang 18")),
}


def conventions(recipe: Recipe) -> Conventions:
    release = Version(recipe.source.version).release
    begun = (first for first in CONVENTIONS if Version(first).release <= release)
    return CONVENTIONS[max(begun, key=Version)]
