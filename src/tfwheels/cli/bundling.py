"""The verb that gathers a build's inputs for a site with no network."""

from pathlib import Path

from invoke.context import Context

from tfwheels.cli import output
from tfwheels.cli.building import INPUT_FLAGS
from tfwheels.cli.progress import reporting
from tfwheels.cli.verb import verb
from tfwheels.errors import Error
from tfwheels.files import human_size, sha256
from tfwheels.machine import Machine
from tfwheels.recipe import catalog
from tfwheels.recipe.model import Git
from tfwheels.runner import refs
from tfwheels.runner.bundling.gather import choose_for_site, gather
from tfwheels.runner.choose import Options
from tfwheels.runner.start import running


@verb(
    help={
        "recipe": "Which release's inputs to gather. Given first, with no flag.",
        "out": "The file to write, for `build --bundle FILE --offline`.",
        **INPUT_FLAGS,
    },
    repeatable=["python"],
)
def bundle(
    _: Context,
    recipe: str,
    out: str | None = None,
    arch: str | None = None,
    board: str | None = None,
    cpu: str | None = None,
    python: list[str] | None = None,
    engine: str | None = None,
    mode: str | None = None,
    image: str | None = None,
    ref: str | None = None,
    sources: str | None = None,
) -> None:
    """Gather every input of a build into one file, for a site with no network."""
    options = Options(
        arch=arch,
        board=board,
        cpu=cpu,
        pythons=python or (),
        engine=engine,
        mode=mode,
        image=image,
        sources=sources,
    )
    entry, machine = catalog.find(recipe), Machine.here()
    if not out:
        raise Error("The bundle needs a file to go to.", f"Add --out, as in --out {recipe}.tar.")
    wanted, path = refs.at_ref(entry.recipe, ref), Path(out)
    choices = choose_for_site(entry, wanted, options, machine)
    with reporting() as reporter, running(f"bundle-{recipe}", reporter) as runner:
        if isinstance(wanted.source, Git):
            choices = choose_for_site(entry, refs.pinned(wanted, runner), options, machine)
        reporter.note("\n".join(choices.reasons))
        manifest = gather(choices, wanted, image, path, runner)
    files, size = len([*manifest.contents()]), human_size(path.stat().st_size)
    output.table(("bundle", "files", "size", "SHA-256"), [(out, str(files), size, sha256(path))])


VERBS = (bundle,)
