"""The steps that compile something other than TensorFlow: Bazel itself, and dependencies."""

import shutil

from tfwheels.bazel.configure import LINKING
from tfwheels.executor import Command
from tfwheels.plan.steps import Bootstrap, BuildSdist
from tfwheels.runner import shells
from tfwheels.runner.job import Job
from tfwheels.store import archives

_FIXED_DATE = {"SOURCE_DATE_EPOCH": "315532800"}  # The first day that zip can record.


def bootstrap(step: Bootstrap, job: Job) -> None:
    jdk = job.path(step.jdk)
    with job.results.store.scratch() as folder:
        archives.unpack(job.path(step.dist), folder / "dist", strip=0)
        path = [*shells.prepare(step.shell, folder / "python", job), jdk / "bin"]
        env = {"HOME": str(folder), "USER": "tfwheels", "JAVA_HOME": str(shells.java_home(jdk))}
        env |= {"EXTRA_BAZEL_ARGS": step.flag, **LINKING}
        job.run(
            Command(["bash", "compile.sh"], env, folder / "dist", path),
            "Bazel could not be compiled",
            "Name a release that has an official binary under `substitutes` in the recipe.",
            shells.executor(step.shell.place, job.host, job.results.store),
        )
        (job.path(step) / "bin").mkdir()
        shutil.copy(folder / "dist/output/bazel", job.path(step) / "bin")


def build_sdist(step: BuildSdist, job: Job) -> None:
    prefix = job.path(step.libraries) if step.libraries else ""
    with job.results.store.scratch() as folder:
        source = shutil.copytree(job.path(step.source), folder / "source", symlinks=True)
        path = shells.prepare(step.shell, folder / "python", job)
        env = {name: value.replace("{prefix}", str(prefix)) for name, value in step.env.items()}
        options = ["--wheel", "--no-isolation", "--skip-dependency-check"]
        argv = [path[0] / "python", "-I", "-m", "build", *options, f"--outdir={job.path(step)}"]
        job.run(
            Command([*map(str, argv)], {"HOME": str(folder), **_FIXED_DATE, **env}, source, path),
            "It could not be built from its sdist",
            "Correct its Dependency in the recipe: needs, build_requires or env.",
            shells.executor(step.shell.place, job.host, job.results.store),
        )
