"""Sorts wheels into groups, and finds each group's stock wheels."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from packaging.utils import parse_wheel_filename
from packaging.version import Version

from tfwheels.bench import stock
from tfwheels.errors import Error
from tfwheels.recipe.lock import WantWheel
from tfwheels.run import wheel_test
from tfwheels.run.runner import Runner
from tfwheels.steps.board import Board
from tfwheels.steps.fetch import Fetch
from tfwheels.steps.runtime import Runtime
from tfwheels.store.download import Downloader
from tfwheels.store.mirrors import Mirrors
from tfwheels.store.resolve import resolve
from tfwheels.wheel.archive import Wheel
from tfwheels.wheel.tensorflow import is_tensorflow, products

_NEWEST_SYSROOT = "2.34"  # Which PyPI's Arm wheels of tflite-runtime need.


@dataclass(frozen=True)
class Candidate:
    path: Path
    product: str
    version: Version
    label: str
    stock: bool = False


@dataclass(frozen=True)
class WheelGroup:
    """Wheels of one release for one interpreter, after the stock ones.

    The first of those is the reference: the stock wheel of this release, or else its successor.
    """

    product: str
    runtime: Runtime
    wheels: tuple[Candidate, ...]


class _MainIndex(Mirrors):
    """An extra index may well be the user's own, with our wheels on it."""

    def of(self, origin: str) -> list[str]:
        return super().of(origin)[:1]

    def links(self) -> list[str]:
        return [] if self.of("pypi") else super().links()


def candidates(paths: Sequence[Path], *, named: bool) -> list[Candidate]:
    """A wheelhouse also holds dependencies, which are passed over unless they were `named`."""
    found = []
    for path in paths:
        with Wheel(path) as wheel:
            if products([path]):
                product = stock.FULL if is_tensorflow(wheel) else stock.LITE
                found.append(Candidate(path.absolute(), product, wheel.version, str(wheel.version)))
            elif named:
                raise wheel.error("it is neither TensorFlow nor tflite-runtime", "Leave it out.")
    if not found:
        raise Error(
            f"No wheel in {paths[0].parent} is TensorFlow or tflite-runtime.",
            "Build one, or name one with --wheel PATH.",
        )
    return found


def grouped(wheels: Sequence[Candidate], runner: Runner, board: Board | None) -> list[WheelGroup]:
    groups = defaultdict(list)
    runtimes = {each: wheel_test.runtime_for(each.path, runner, board) for each in wheels}
    for each, runtime in runtimes.items():
        where = (runtime.target.arch.name, runtime.python.version, runtime.emulated_cpu)
        groups[each.product, each.version.release, where].append(each)
    return [
        WheelGroup(
            group[0].product,
            max((runtimes[each] for each in group), key=lambda it: Version(it.target.glibc)),
            _told_apart(group),
        )
        for group in groups.values()
    ]


def with_stock(group: WheelGroup, runner: Runner) -> WheelGroup:
    """Add the stock wheels that there are. Emulated, all get a glibc that is new enough."""
    runtime, python, ours = group.runtime, group.runtime.python.version, group.wheels[0].version
    target = replace(runtime.target, glibc=_NEWEST_SYSROOT) if runtime.sysroot else runtime.target
    downloader = Downloader(_MainIndex(runner.host), log=lambda _: None, progress=lambda _: None)

    def offered(*projects: str) -> list[str]:
        files = (each for name in projects for each in downloader.releases(name))
        return [each.filename for each in files if not each.is_yanked]

    chosen = [stock.nearest(offered(*stock.PROJECTS[group.product]), ours, target.accepts(python))]
    if successor := stock.SUCCESSORS.get(group.product):
        chosen.append(stock.newest(offered(successor), target.accepts(python)))
    wheels, fit = [], True
    for filename in filter(None, chosen):
        project, version, _, tags = parse_wheel_filename(filename)
        want = WantWheel(f"{project}=={version}", target, python)
        (file,) = resolve(want, downloader, runner.results.store)
        runner.ensure(fetch := Fetch(title=f"fetch {filename}", file=file))
        label = f"{project if project == successor else 'stock'} {version}"
        wheels.append(Candidate(runner.results.path(fetch), group.product, version, label, True))
        fit &= not tags.isdisjoint(runtime.target.accepts(python))
    if not fit:
        try:
            runtime = runner.resolver.settle(lambda it: it.runtime(python, target, emulated=True))
        except Error as error:  # Then they fail to install, and ours is timed alone.
            runner.reporter.note(f"warning: no glibc for the stock wheels. {error.message}")
    if wheels and wheels[0].version.release[:2] != ours.release[:2]:
        wheels.reverse()
    return WheelGroup(group.product, runtime, (*wheels, *group.wheels))


def _told_apart(wheels: Sequence[Candidate]) -> tuple[Candidate, ...]:
    """Builds of one version go by their folders or, failing that, by number."""
    versions = Counter(each.label for each in wheels)
    places = Counter((each.label, each.path.parent.name) for each in wheels)
    labelled = []
    for number, each in enumerate(wheels, 1):
        folder = each.path.parent.name
        mark = folder if places[each.label, folder] == 1 else number
        shared = versions[each.label] > 1
        labelled.append(replace(each, label=f"{each.label} ({mark})") if shared else each)
    return tuple(labelled)
