"""Plans TensorFlow's tree, and the repositories that we supply in place of its downloads."""

from tfwheels.plan.inputs import Inputs
from tfwheels.plan.request import Request
from tfwheels.recipe.lock import WantFile
from tfwheels.recipe.model import Debian, DebianSources, Git, Release, Repository
from tfwheels.steps.assemble import Assemble, Patch
from tfwheels.steps.base import Part, Step
from tfwheels.steps.bazel.tree import Stub
from tfwheels.steps.fetch import Unpack


def tree(request: Request, inputs: Inputs) -> Step:
    recipe, debian, own = request.recipe, _debian(request), request.changes
    if own.source or not debian:
        plain = Part(own.source or unpack(inputs, recipe.source))
    else:
        plain = _part(inputs, debian, debian.tensorflow, debian.folder)
    ours = patches(request, recipe.patches + (debian.patches if debian else ()))
    if not (every := ours + own.patches) and not plain.path:
        return plain.step
    return Assemble(title="patch TensorFlow", copies=(("", plain),), patches=every)


def repositories(request: Request, inputs: Inputs, tensorflow: Step) -> dict[str, Part]:
    names = request.recipe.stubs
    stubs = Stub(title="stub unused repositories", tree=tensorflow, names=names)
    supplied = {name: Part(stubs, name) for name in names}
    if debian := _debian(request):
        for each in debian.repositories:
            source = _part(inputs, debian, each.archive, each.folder)
            supplied[each.name] = Part(_repository(request, each, source, tensorflow))
    return supplied


def _debian(request: Request) -> DebianSources | None:
    return request.recipe.debian if request.sources == "debian" else None


def _part(inputs: Inputs, debian: DebianSources, archive: Debian, folder: str) -> Part:
    """A large archive is read only once, for all the folders that are wanted of it."""
    wanted = [(each.archive, each.folder) for each in debian.repositories]
    folders = {it for of, it in (*wanted, (debian.tensorflow, debian.folder)) if of == archive}
    return Part(unpack(inputs, archive, () if "" in folders else tuple(sorted(folders))), folder)


def _repository(request: Request, wanted: Repository, source: Part, tree: Step) -> Assemble:
    overlay = [(path, Part(tree, source)) for path, source in wanted.overlay.items()]
    return Assemble(
        title=f"{'patch' if wanted.patches else 'prepare'} @{wanted.name}",
        copies=(("", source), *overlay),
        texts={"WORKSPACE": ""},
        patches=patches(request, wanted.patches),
    )


def unpack(inputs: Inputs, source: Debian | Release | Git, only: tuple[str, ...] = ()) -> Unpack:
    archive = inputs.fetch(want(source))
    return Unpack(title=f"unpack {archive.file.filename}", archive=archive, only=only)


def want(source: Debian | Release | Git) -> WantFile:
    if isinstance(source, Release):
        return WantFile(f"github:{source.repository}/archive/v{source.version}.tar.gz")
    if isinstance(source, Git):
        return WantFile(f"github:{source.repository}/archive/{source.ref}.tar.gz")
    package = source.file.partition("_")[0]
    initial = package[:4] if package.startswith("lib") else package[:1]
    return WantFile(f"debian:pool/main/{initial}/{package}/{source.file}")


def patches(request: Request, names: tuple[str, ...]) -> tuple[Patch, ...]:
    return tuple(Patch(name, request.entry.patch(name)) for name in names)
