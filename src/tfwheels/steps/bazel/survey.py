"""Asks Bazel which external repositories a build compiles in, which auditwheel cannot see.

It is only a record. Whatever goes wrong, the build goes on, and its bill of materials says so.
"""

import re
from collections.abc import Iterable, Iterator, Sequence

from packaging.version import Version

from tfwheels.errors import Error
from tfwheels.steps.bazel.workspace import BazelWorkspace
from tfwheels.steps.commands import Commands, succeeded
from tfwheels.steps.sbom import Component, Survey, licence_files

# Bazel's own tools, compilers, and the headers of what the wheel loads at run time.
_NO_COMPONENT = re.compile(r"bazel_tools|local_config_\w+|tfwheels_\w+|python(_\w+)?|pypi_\w+")
_OF_THE_COMMAND = {"announce_rc", "config", "isatty", "terminal_columns"}

# How --announce_rc shows the options that a command took from rc files and their configs.
_ANNOUNCED = re.compile(
    r"  (?:Inherited )?'\w+' options: (.*)|INFO: Found applicable config .*?: (.*)"
)


def survey(
    target: str, options: Sequence[str], workspace: BazelWorkspace, commands: Commands
) -> Survey:
    def ask(verb: str, *arguments: str) -> list[str]:
        answer: list[str] = []
        result = workspace.bazel(commands, verb, *arguments, on_line=answer.append)
        succeeded(result, f"bazel {verb} failed", "")
        return answer

    components: dict[str, Component] = {}
    licences: dict[str, bytes] = {}
    external, complete = workspace.output_base / "external", False
    try:
        is_early = Version(workspace.tool.version).major < 1
        without_tools = "--nohost_deps" if is_early else "--notool_deps"
        libraries = f"kind('cc_(library|binary|import) rule', deps({target}))"
        said = ask("cquery", "--announce_rc", *options, without_tools, libraries)
        for name in sorted(set(filter(None, map(_repository, said)))):
            components[name] = Component(name)
            for path in licence_files(external / name):
                licences[str(path.relative_to(external))] = path.read_bytes()
        overridden = re.findall(r"--override_repository[= ]([^=]+)=", " ".join(options))
        if downloaded := [name for name in components if name not in overridden]:
            same = query_options(said, options, ask("help", "query", "--short"))
            definitions = " + ".join(f"//external:{name}" for name in downloaded)
            rules = ask("query", *same, "--output=build", definitions)
            for name, archive, sha256 in _archives(rules):
                components[name] = Component(name, archive=archive, sha256=sha256)
        complete = True
    except (Error, OSError) as error:
        workspace.reporter.note(f"warning: The bill of materials is incomplete: {error}")
    return Survey(tuple(components.values()), licences, complete)


def _repository(line: str) -> str | None:
    label = re.match(r"@@?([\w.-]+)//\S* \(", line)
    return label[1] if label and not _NO_COMPONENT.fullmatch(label[1]) else None


def query_options(announced: Iterable[str], given: Iterable[str], help: Iterable[str]) -> list[str]:
    """Those of a build's options that `bazel query` takes, by its help. It reads the WORKSPACE too.

    Without them it would fail on the tree's experimental rules, or fetch another Python.
    """
    from_files = " ".join(m[1] or m[2] or "" for m in map(_ANNOUNCED.match, announced) if m)
    options = [re.sub(r"^([^ =]+) ", r"\1=", each) for each in re.split(r" +(?=--?\w)", from_files)]
    taken = set(re.findall(r"(?m)^  --(?:\[no\])?(\w+)", "\n".join(help))) - _OF_THE_COMMAND
    names = ((each, each.partition("=")[0].removeprefix("--")) for each in (*options, *given))
    return [each for each, name in names if taken & {name, name.removeprefix("no")}]


def _archives(answer: Iterable[str]) -> Iterator[tuple[str, str, str | None]]:
    """The name, archive and SHA-256 of each repository that has an address."""
    for rule in "\n".join(answer).split("\n)"):
        fields = dict(re.findall(r'(?m)^  (name|sha256|urls?) = \[?"([^"]*)"', rule))
        if url := fields.get("urls") or fields.get("url"):
            yield fields["name"], url.rpartition("/")[2], fields.get("sha256") or None
