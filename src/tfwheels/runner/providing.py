"""The steps that provide inputs. Their libraries load late, so that a finished build is quick."""

import os
import shutil
from collections.abc import Mapping
from pathlib import Path

from tfwheels.bazel.stubs import stub_repositories
from tfwheels.bazel.tree import Tree
from tfwheels.bazel.versions import too_new
from tfwheels.errors import Error, Problems
from tfwheels.executor import Command
from tfwheels.files import human_size
from tfwheels.plan.steps import (
    Assemble,
    Fetch,
    Install,
    InstallCompiler,
    Program,
    Site,
    Stub,
    Toolchain,
    Unpack,
    Verify,
)
from tfwheels.runner.job import Job
from tfwheels.store import archives
from tfwheels.store.uv import uv_pip


def fetch(step: Fetch, job: Job) -> None:
    from tfwheels.store.download import Downloader

    def progress(done: int) -> None:
        job.reporter.progress(done, step.file.size, human_size(done))

    Downloader(job.mirrors, job.log, progress).fetch(step.file, job.path(step))


def install(step: Install, job: Job) -> None:
    from tfwheels.store import conda, debian

    packages = {each.file: job.path(each) for each in step.packages}
    job.log("\n".join(file.name for file in packages))
    if step.subdir:
        placeless = isinstance(step, InstallCompiler)
        conda.install(packages, step.subdir, job.path(step).resolve(), placeless=placeless)
    else:
        debian.install(packages.values(), job.path(step))


def unpack(step: Unpack, job: Job) -> None:
    archives.unpack(job.path(step.archive), job.path(step), step.only)


def assemble(step: Assemble, job: Job) -> None:
    """Copies are hard links, so a file is always replaced and never written into."""
    root = job.path(step)
    for name, part in step.copies:
        source = job.path(part)
        if source.is_dir():
            shutil.copytree(
                source, root / name, symlinks=True, copy_function=_link, dirs_exist_ok=True
            )
        elif source.is_file():
            _link(source, _vacate(root / name))
        else:
            raise Error(
                f"There is no {part.path} in the result of '{part.step.title}'.",
                "Correct that folder or overlay in the recipe.",
            )
    _write(root, step.texts)
    if found := [error for patch in step.patches if (error := apply_patch(*patch, root, job))]:
        raise Problems(f"{step.title}:", found)


def apply_patch(name: str, text: str, root: Path, job: Job) -> Error | None:
    file = root.parent / "current.patch"
    file.write_text(text, encoding="utf-8", errors="surrogateescape")
    options = ["-p1", "--force", "--fuzz=0", "--no-backup-if-mismatch", "--reject-file=-"]
    result = job.attempt(Command(["patch", *options, "--input", file], cwd=root))
    if result.status == 0:
        return None
    return Error(
        f"{name} does not apply: {'; '.join(result.output.splitlines()[-4:])}",
        "Make the patch again with `diff -u` against this source, or take it out of the recipe.",
    )


def toolchain(step: Toolchain, job: Job) -> None:
    root = job.path(step)
    _write(root, step.texts)
    for script in root.glob("bin/*"):
        script.chmod(0o755)
    for name, folder in step.folders.items():
        (root / name).symlink_to(os.path.relpath(job.path(folder), root))


def stub(step: Stub, job: Job) -> None:
    _write(job.path(step), stub_repositories(job.path(step.tree), step.names))


def verify(step: Verify, job: Job) -> None:
    found = list(Tree(job.path(step.tree)).disagreements(step.pin, step.bazel, step.flags))
    if found := [*found, *too_new(step.bazel, step.flags)]:
        raise Problems(f"{step.title}:", found)


def site(step: Site, job: Job) -> None:
    wheels = [job.results.wheel(each).as_uri() for each in step.wheels]
    install = ["install", "--no-index", "--no-deps", f"--target={job.path(step)}", *wheels]
    command = uv_pip(install, step.target, step.python, None)
    job.run(command, "uv could not install them", "Correct build_requires in the recipe.")


def program(step: Program, job: Job) -> None:
    path = _vacate(job.path(step) / "bin" / step.name)
    shutil.copyfile(job.path(step.file), path)
    path.chmod(0o755)


def _link(source: str | Path, destination: str | Path) -> None:
    try:
        os.link(source, destination)
    except OSError:  # Not every file system has hard links.
        shutil.copy2(source, destination)


def _write(root: Path, texts: Mapping[str, str]) -> None:
    for name, text in texts.items():
        _vacate(root / name).write_text(text, encoding="utf-8")


def _vacate(path: Path) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.unlink(missing_ok=True)
    return path
