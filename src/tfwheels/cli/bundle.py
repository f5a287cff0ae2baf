"""`bundle`: a build's inputs, for a site with no network."""

from pathlib import Path
from typing import Annotated

from tfwheels.bundle.create import choose_for_site, gather
from tfwheels.cli import output
from tfwheels.cli.progress import reporting
from tfwheels.cli.verb import verb
from tfwheels.errors import Error
from tfwheels.files import human_size, sha256
from tfwheels.machine import Machine
from tfwheels.plan.options import InputOptions, Options
from tfwheels.recipe import catalog
from tfwheels.recipe.model import Git
from tfwheels.run import refs, system
from tfwheels.run.runner import running


@verb("Build", "lite-2.22 --arch aarch64 --python 3.11 --out lite.tar")
def bundle(
    recipe: Annotated[str, "[--recipe] RECIPE", "Which release's inputs to gather."],
    inputs: InputOptions,
    out: Annotated[
        str, "--out FILE", "The file to write, for `build --bundle FILE --offline`."
    ] = "",
) -> None:
    """Gather every input of a build into one file, for a site with no network."""
    entry, machine, options = catalog.find(recipe), Machine.here(), Options(**vars(inputs))
    if not out:
        raise Error("The bundle needs a file to go to.", f"Add --out, as in --out {recipe}.tar.")
    wanted, path = refs.at_ref(entry.recipe, options.ref), Path(out)
    choices = choose_for_site(entry, wanted, options, machine)
    with reporting() as reporter, running(f"bundle-{recipe}", reporter) as runner:
        if isinstance(wanted.source, Git):
            choices = choose_for_site(entry, refs.pinned(wanted, runner), options, machine)
        choices = system.read(choices, runner.host, pull=not choices.problems)
        reporter.note("\n".join(choices.reasons))
        manifest = gather(choices, wanted, options.image, path, runner)
    files, size = len(manifest.contents()), human_size(path.stat().st_size)
    output.table(("bundle", "files", "size", "SHA-256"), [(out, str(files), size, sha256(path))])
