"""Installs a wheel into an empty folder, binaries only, and computes something with it."""

import re
import shutil
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import msgspec

from tfwheels import payload
from tfwheels.errors import Error
from tfwheels.redaction import redact
from tfwheels.steps.base import Step, unkeyed
from tfwheels.steps.commands import succeeded
from tfwheels.steps.context import Context
from tfwheels.steps.results import Record
from tfwheels.steps.runtime import NotInstallable, Runtime, Sandbox
from tfwheels.store.mirrors import Mirrors
from tfwheels.wheelhouse.receipt import Trial

_PACKAGE = re.compile(r"([A-Za-z]\w*)(?:/__init__\.py|\.py|(?:\.[\w-]+)?\.so)")


class SmokeTest(Step):
    """Runs once with each set of wheels `alongside`. Its result is the wheel that passed."""

    area = "results"
    kind = "test"
    revision = 2

    wheel: Step
    runtime: Runtime
    alongside: tuple[tuple[Step, ...], ...]
    index: bool = True  # May other requirements come from pip's indexes?
    script: str | None = None  # None picks one from the wheel's contents.
    promises: Mapping[str, str] = field(default_factory=dict)  # What it must report.
    checks: tuple[Step, ...] = unkeyed(default=())

    def run(self, context: Context) -> None:
        results = context.results
        wheel = Path(shutil.copy(results.wheel(self.wheel), context.out))
        for others in self.alongside:
            companions = [results.wheel(other) for other in others]
            # With no index, the test runs once for each NumPy that it is given.
            releases = dict(each.name.split("-")[:2] for each in companions)
            numpy = "" if self.index else releases.get("numpy", "")
            with results.scratch() as folder:
                sandbox = Sandbox(self.runtime, folder, results, context.commands)
                attempt = _Attempt(wheel, sandbox, context.record, numpy)
                attempt.install(companions, [], context.mirrors if self.index else None)
                attempt.compute(self.script, self.promises)


class SmokeTestFile(Step):
    """For a wheel from anywhere, with those in the folders `links` on offer."""

    area = None

    wheel: str
    runtime: Runtime
    links: tuple[str, ...]
    alongside: tuple[str, ...] = ()
    script: str | None = None
    then: Callable[[Sandbox], None] = unkeyed()  # What else to do with a wheel that has passed.

    def run(self, context: Context) -> None:
        with context.results.scratch() as folder:
            sandbox = Sandbox(self.runtime, folder, context.results, context.commands)
            attempt = _Attempt(Path(self.wheel), sandbox, context.record)
            attempt.install([*map(Path, self.alongside)], [*map(Path, self.links)], context.mirrors)
            attempt.compute(self.script, {})
            self.then(sandbox)


@dataclass(frozen=True)
class _Attempt:
    """One run of the test. Whatever comes of it goes into `record`."""

    wheel: Path
    sandbox: Sandbox
    record: Record
    numpy: str = ""

    def install(self, companions: list[Path], links: list[Path], mirrors: Mirrors | None) -> None:
        try:
            self.sandbox.install(self.wheel.name, [self.wheel, *companions], links, mirrors)
        except NotInstallable:
            self._note(False, {"stage": "install"})
            raise

    def compute(self, script: str | None, promises: Mapping[str, str]) -> None:
        folder = self.sandbox.folder
        (folder / "smoke.py").write_text(script or _script(self.wheel), encoding="utf-8")
        shutil.copy(payload.FOLDER / "run_smoke.py", folder / "run.py")
        result = self.sandbox.python("run.py", self.sandbox.site.name, "smoke.py", "finished")
        facts, finished = reported(redact(result.output)), (folder / "finished").exists()
        broken = {fact: value for fact, value in promises.items() if facts.get(fact) != value}
        self._note(result.status == 0 and finished and not broken, facts)

        failure = f"{self.wheel.name} failed its test on {self._cpu}"
        remedy = "Do not ship it. The log shows why. If you patched the source, look there first."
        succeeded(result, failure, remedy)
        if not finished:
            raise Error(f"{failure}: it exited with status 0 before the test's end.", remedy)
        for fact, promised in broken.items():
            raise Error(
                f"The wheel runs, but its {fact} is {facts.get(fact)!r} and not {promised!r}.",
                "Look for a flag in the recipe, or a --bazel-flag, that turns it off.",
            )

    @property
    def _cpu(self) -> str:
        runtime, tuned = self.sandbox.runtime, self.sandbox.runtime.target.cpu
        if runtime.board:
            return f"{runtime.board.name}, over ssh"
        cpu = (tuned.name if tuned else runtime.emulated_cpu) if runtime.emulated_cpu else None
        return (cpu or "this machine") + (
            f", in {runtime.container.image}" if runtime.container else ""
        )

    def _note(self, passed: bool, facts: dict[str, str]) -> None:
        name = f"smoke test on {self._cpu}" + f" with NumPy {self.numpy}" * bool(self.numpy)
        facts = facts | {"cpu": self._cpu}
        self.record.trials += (Trial.now(name, passed, facts, self.sandbox.runtime.machine),)


def reported(output: str) -> dict[str, str]:
    """What the test's `facts:` lines say. The package under test may print such a line too."""
    facts: dict[str, str] = {}
    for text in re.findall(r"facts: (\{.*)", output):
        with suppress(msgspec.DecodeError):
            facts |= msgspec.json.decode(text, type=dict[str, str])
    return facts


def _script(path: Path) -> str:
    from tfwheels.wheel.archive import Wheel, installed_path

    with Wheel(path) as wheel:
        matches = (_PACKAGE.fullmatch(installed_path(name)) for name in wheel.names)
        if not (packages := sorted({match[1] for match in matches if match})):
            raise wheel.error("it has nothing to import", "`tfwheels check` says if it is a stub.")
    return payload.smoke(*packages)
