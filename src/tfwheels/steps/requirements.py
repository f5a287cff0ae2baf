"""What the wheel will require, known before TensorFlow is compiled."""

import json
from pathlib import Path

from packaging.requirements import InvalidRequirement

from tfwheels.errors import Error
from tfwheels.executor import Command, Host
from tfwheels.recipe.requirements import applying, bare
from tfwheels.steps.base import Step
from tfwheels.steps.commands import succeeded
from tfwheels.steps.context import Context
from tfwheels.steps.results import Results
from tfwheels.steps.runtime import Runtime, Sandbox
from tfwheels.steps.shell import Shell

_SETUP = "tensorflow/tools/pip_package/setup.py"

# For Python 3.6 on, with or without setuptools. Prints what setup.py passes to setup(),
# where TensorFlow nests one list in another.
READ_SETUP = """
import json, runpy, sys
from unittest import mock

def flat(given):
    return given.splitlines() if isinstance(given, str) else sum(map(flat, given), [])

fake = mock.MagicMock(Command=object, Distribution=object, install=object)
for name in ("", ".command", ".command.install", ".dist"):
    sys.modules["setuptools" + name] = fake
runpy.run_path(sys.argv.pop(), run_name="__main__")
print("requires:", json.dumps(flat(fake.setup.call_args[1].get("install_requires", []))))
"""


class ResolveRequirements(Step):
    """Shows that what setup.py requires can be installed, from binaries alone."""

    area = None

    tree: Step
    shell: Shell
    runtime: Runtime
    alongside: tuple[Step, ...]

    def run(self, context: Context) -> None:
        results = context.results
        runtime = self.runtime
        try:
            required = read_setup(
                results.path(self.tree), self.shell, context.commands.host, results
            )
            wanted = applying(required, runtime.python.version, runtime.target.arch.name)
        except (Error, InvalidRequirement) as error:  # Only the packaging need be able to run it.
            context.reporter.note(
                f"warning: The requirements are not known before the compile. {error}"
            )
            return
        if wanted:
            with results.scratch() as folder:
                sandbox = Sandbox(runtime, folder, results, context.commands)
                arguments: list[str | Path] = [
                    "--dry-run",
                    *map(bare, wanted),
                    *map(results.wheel, self.alongside),
                ]
                sandbox.install("What the wheel requires", arguments, [], context.mirrors)


def read_setup(tree: Path, shell: Shell, host: Host, results: Results) -> list[str]:
    """setup.py computes its requirements, so it is run: where the build would run it."""
    assert shell.python
    setup = _SETUP if (tree / _SETUP).exists() else f"{_SETUP}.tpl"
    command = Command([shell.python.interpreter(results), "-IB", "-c", READ_SETUP, setup], {}, tree)
    result = shell.environment.executor(host, results.store.root).run(command)
    remedy = "Patch it in the recipe, so that it runs before the build."
    output = succeeded(result, f"{setup} did not give its requirements", remedy).output
    return list(json.loads(output.rpartition("requires: ")[2].partition("\n")[0]))
