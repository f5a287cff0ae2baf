"""Times wheels against the stock ones, heat by heat, and writes the bench file."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path

from packaging.version import Version

from tfwheels.bench import stock, summary
from tfwheels.bench.results import BENCH, Bench, Heat
from tfwheels.errors import Error
from tfwheels.plan.step import Step
from tfwheels.plan.steps import Runtime
from tfwheels.runner import bench_field, bench_models
from tfwheels.runner.bench_field import Candidate, Field
from tfwheels.runner.bench_heat import TRAINING, Settings, Timer, Workload
from tfwheels.runner.engine import Runner
from tfwheels.runner.job import Job

_PROFILER = Version("2.3")  # The first release to write the file that we read.


@dataclass(frozen=True, kw_only=True, eq=False)
class Time(Step):
    area = None

    wheels: tuple[str, ...]
    runtime: Runtime


def check(wheels: Sequence[Candidate], models: Sequence[Path], settings: Settings) -> None:
    """Refuse what cannot be done, before anything is fetched."""
    full = [each for each in wheels if each.product == stock.FULL]
    if models and len(full) == len(wheels):
        raise Error("--model is for tflite-runtime, and no wheel is that.", "Leave it out.")
    if settings.profiles and not full:
        raise Error("--profile is for full TensorFlow, and no wheel is that.", "Leave it out.")
    if settings.profiles and (old := min(each.version for each in full)) < _PROFILER:
        raise Error(f"--profile needs TensorFlow {_PROFILER} or later, not {old}.", "Leave it out.")


def bench(
    wheels: Sequence[Candidate],
    models: Sequence[Path],
    settings: Settings,
    out: Path,
    runner: Runner,
) -> tuple[Bench, list[Error]]:
    """Return the results and the findings. `out` is written after each heat, so none is lost."""
    started = datetime.now(UTC).isoformat(timespec="seconds")
    results = Bench(runner.machine, started, settings.threads, heats=())
    problems: list[Error] = []
    for field in bench_field.fields(wheels, runner):
        workloads = [TRAINING]
        if field.product == stock.LITE:
            models = models or bench_models.standard(runner)
            workloads = [Workload.inference(model) for model in models]
        heat, failures = _heat(bench_field.with_stock(field, runner), workloads, settings, runner)
        results = replace(results, heats=(*results.heats, heat))
        problems += failures
        BENCH.write(out, results)
    return results, [*problems, *summary.disagreements(results)]


def _heat(
    field: Field, workloads: Sequence[Workload], settings: Settings, runner: Runner
) -> tuple[Heat, list[Error]]:
    runtime = field.runtime
    outcomes = []

    def perform(job: Job) -> None:
        with job.results.store.scratch() as folder:
            timer = Timer(field, settings, folder, job)
            heat = timer.run(workloads)
        log = f"log: {job.log_file.name}"
        problems = [Error(f"{each.message}\n{log}", each.remedy) for each in timer.problems]
        outcomes.append((heat, problems))

    title = f"time {field.product} on Python {runtime.python.version} ({runtime.target.arch.name})"
    wheels = tuple(str(each.path) for each in field.wheels)
    runner.ensure(Time(title=title, wheels=wheels, runtime=runtime), perform)
    return outcomes[0]
