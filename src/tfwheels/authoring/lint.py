"""Finds the mistakes that a recipe loads with, and that some build would only meet later."""

import ast
import re
from collections.abc import Iterable, Iterator
from difflib import get_close_matches

from tfwheels.bazel.flags import FIRST_VERSION
from tfwheels.bazel.versions import too_new
from tfwheels.errors import Error, Problems
from tfwheels.files import read_text
from tfwheels.plan.products import product_of
from tfwheels.recipe.catalog import Entry
from tfwheels.recipe.lock import LOCK, Lock
from tfwheels.recipe.model import NO_BAZEL, Recipe, Release
from tfwheels.recipe.validate import not_a_version
from tfwheels.target import ARCHES, cpus, instructions

# Only a tree can say which configs it has. These serve to notice a slip of the finger.
_CONFIGS = ("mkl_aarch64", "monolithic", "noaws", "nogcp", "nohdfs", "nonccl")
_ALIKE = 0.85  # To difflib, a word of eight letters and the same with two of them swapped.
_IN_FULL = "Write all three numbers, as X.Y.Z."


def lint(entry: Entry) -> None:
    recipe = entry.recipe
    found = [*_source(entry.name, recipe), *_bazel(recipe), *_conda(recipe), *_settings(recipe)]
    found += [*_patches(entry), *_smoke_test(entry), *_lock(entry), *_ignored(entry)]
    found += [*_cpus(recipe), *_base(entry)]
    if found:
        raise Problems(f"{entry.path} has mistakes:", found)


def _ignored(entry: Entry) -> Iterator[Error]:
    recipe = entry.recipe
    for field in product_of(entry).ignores:
        if getattr(recipe, field) not in (None, (), {}, NO_BAZEL):
            yield Error(f"{field}: it has no effect on {recipe.product}.", "Take it out.")


def _base(entry: Entry) -> Iterator[Error]:
    if (stated := entry.recipe.based_on) and not (entry.shipped or entry.base):
        yield Error(f"based_on: {stated} is none of our recipes.", "Name one, or take it out.")


def _cpus(recipe: Recipe) -> Iterator[Error]:
    for index, group in enumerate(recipe.flags):
        text = " ".join(group.flags)
        for name in re.findall(r"-m(?:arch|cpu|tune)=([\w.+-]+)", text):
            if not instructions.is_known(name):
                yield from _at(
                    f"flags[{index}]", [cpus.unknown(name, group.arches or recipe.arches)]
                )
        ours = [ARCHES[arch].bazel_cpu for arch in group.arches or recipe.arches]
        for name in {*re.findall(r"--cpu[= ](\S+)", text)} - {*ours}:
            yield Error(
                f"flags[{index}]: Bazel's --cpu cannot be {name}.", "Give --cpu to the build."
            )


def _source(name: str, recipe: Recipe) -> Iterator[Error]:
    source = recipe.source
    if not re.fullmatch(r"[\w.-]+/[\w.-]+", source.repository):
        remedy = "Write it as on GitHub, such as tensorflow/tensorflow."
        yield Error(f"source.repository: {source.repository} is not OWNER/NAME.", remedy)
    if not isinstance(source, Release):
        return
    version, line = source.version, re.fullmatch(r"(?:lite-)?(\d+\.\d+)", name)
    if re.fullmatch(r"v.*|\d+\.\d+", version):
        yield Error(f"source: {version} is not the version of a release.", _IN_FULL)
    elif line and not version.startswith(f"{line[1]}."):
        remedy = f"Name a release of {line[1]}, or rename the file."
        yield Error(f"source: {version} is not a release of {line[1]}.", remedy)


def _bazel(recipe: Recipe) -> Iterator[Error]:
    if (bazel := recipe.bazel) == NO_BAZEL:
        return
    binaries = [("bazel", bazel.version)]
    binaries += [("bazel.substitutes", version) for version in bazel.substitutes.values()]
    wrong = list(not_a_version("bazel.conda", bazel.conda)) if bazel.conda else []
    for field, version in binaries:
        if re.fullmatch(r"\d+\.\d+", version):
            wrong.append(Error(f"{field}: {version} is not a release of Bazel.", _IN_FULL))
        wrong += not_a_version(field, version)
    yield from wrong
    for index, group in enumerate(recipe.flags):
        found = list(_options(group.flags))
        arches = [arch for arch in recipe.arches if arch in (group.arches or recipe.arches)]
        running = {bazel.conda or bazel.substitutes.get(arch, bazel.version) for arch in arches}
        for version in () if wrong else sorted(running):
            found += too_new(version, group.flags)
        yield from _at(f"flags[{index}]", found)


def _options(words: Iterable[str]) -> Iterator[Error]:
    """Bazel has more options than we know, so a name is doubted only if it is nearly ours."""
    before = ""
    for word in words:
        name, _, value = word.partition("=")
        if before.startswith("-") and "=" not in before and not word.startswith("--"):
            pass  # The value of that option.
        elif meant := _slip(name, FIRST_VERSION):
            yield Error(f"Bazel has no {name}.", f"Did you mean {word.replace(name, meant, 1)}?")
        elif " " in name or name[:1] != "-" or any(f"{each}=" in value for each in FIRST_VERSION):
            remedy = 'Write each as "--name=value", with commas between them.'
            yield Error(f"{word} is not one option.", remedy)
        elif name == "--config" and (meant := _slip(value, _CONFIGS)):
            yield Error(f"TensorFlow has no {word}.", f"Did you mean --config={meant}?")
        before = word


def _conda(recipe: Recipe) -> Iterator[Error]:
    from rattler import MatchSpec
    from rattler.exceptions import InvalidMatchSpecError

    specs = [("gcc", f"gxx={recipe.gcc or '*'}"), *(("tools", spec) for spec in recipe.tools or ())]
    for index, dependency in enumerate(recipe.dependency_wheels):
        specs += [(f"dependencies[{index}].needs", spec) for spec in dependency.needs]
    for field, spec in specs:
        try:
            MatchSpec(spec)
        except InvalidMatchSpecError as error:
            remedy = 'Write each package by itself, as "hdf5", "hdf5<1.12" or "hdf5 1.10.* nompi*".'
            yield Error(f"{field}: conda cannot read {spec}: {error}.", remedy)


def _settings(recipe: Recipe) -> Iterator[Error]:
    for name in re.findall(r"\{(?!arch\})[^}]*\}", recipe.image):
        yield Error(f"image: nothing replaces {name}.", "Did you mean {arch}?")
    for index, dependency in enumerate(recipe.dependency_wheels):
        for name in re.findall(r"(?<!\$)\{\w+\}", " ".join(dependency.env.values())):
            if name != "{prefix}" and get_close_matches(name.lower(), ["{prefix}"], 1, _ALIKE):
                message = f"dependencies[{index}].env: nothing replaces {name}."
                yield Error(message, "Did you mean {prefix}?")
    if recipe.disk_gb is not None and recipe.disk_gb < 1:
        yield Error(f"disk_gb: {recipe.disk_gb} is no room.", "Give a number from 1 up.")


def _patches(entry: Entry) -> Iterator[Error]:
    recipe = entry.recipe
    lists = {"patches": recipe.patches}
    for index, dependency in enumerate(recipe.dependency_wheels):
        lists[f"dependencies[{index}].patches"] = dependency.patches
    if recipe.debian:
        lists["debian.patches"] = recipe.debian.patches
        for index, repository in enumerate(recipe.debian.repositories):
            lists[f"debian.repositories[{index}].patches"] = repository.patches
    for field, names in lists.items():
        for name in names:
            try:
                entry.patch(name)
            except Error as error:
                yield from _at(field, [error])


def _smoke_test(entry: Entry) -> Iterator[Error]:
    if name := entry.recipe.smoke_test:
        try:
            ast.parse(read_text(entry.file(name)))
        except Error as error:
            yield from _at("smoke_test", [error])
        except (SyntaxError, ValueError) as error:
            yield Error(f"smoke_test: {name} is not Python: {error}.", "Correct it, as UTF-8.")


def _lock(entry: Entry) -> Iterator[Error]:
    try:
        lock = LOCK.read(path) if (path := entry.lock_path).exists() else Lock()
    except Error as error:
        yield error
        return
    for file in lock.files:
        if not re.fullmatch(r"(conda|debian|github|pypi):.+", file.name):
            yield Error(f"{path}: {file.name} has no known origin.", LOCK.remedy)
        if not re.fullmatch(r"[0-9a-f]{64}", file.sha256):
            yield Error(f"{path}: the sha256 of {file.name} is not 64 hex digits.", LOCK.remedy)
    solved = {name for each in lock.solutions for name in each.files}
    for name in sorted(solved - {file.name for file in lock.files}):
        yield Error(f"{path}: {name} is in solutions, but not in files.", LOCK.remedy)


def _slip(word: str, known: Iterable[str]) -> str | None:
    """Real options differ by a word, as --verbose_failures and its opposite do; slips by less."""
    near = get_close_matches(word, [k for k in known if abs(len(k) - len(word)) < 2], 1, _ALIKE)
    return near[0] if near and near[0] != word else None


def _at(field: str, errors: Iterable[Error]) -> Iterator[Error]:
    return (Error(f"{field}: {error.message}", error.remedy) for error in errors)
