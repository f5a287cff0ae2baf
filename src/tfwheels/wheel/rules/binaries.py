"""Will the binaries load wherever the tag lets pip install them?"""

import posixpath
import re
from collections.abc import Iterator

from tfwheels.wheel.archive import Wheel
from tfwheels.wheel.audit import breaches, earned_tag
from tfwheels.wheel.contents import Contents
from tfwheels.wheel.findings import Finding, some
from tfwheels.wheel.linkage import Linkage, is_leaked
from tfwheels.wheel.platforms import policy_of
from tfwheels.wheel.tensorflow import grafted_copies

_LARGEST_PAGE = {"aarch64": 65536, "ppc64": 65536, "ppc64le": 65536, "loongarch64": 16384}
_USUAL_PAGE = 4096
_PLAIN_ON_PYPI = ("armv6l", "armv7l")
ELF_ARCH = {"armv6l": "armv7l", "armv8l": "armv7l"}  # ELF headers do not tell these apart.
_TRIPLE_ARCH = {"arm": "armv7l", "i386": "i686", "powerpc64": "ppc64", "powerpc64le": "ppc64le"}
EXTENSION = re.compile(r"\.cpython-(?P<abi>\d{2,3}[dmut]*)(-(?P<arch>\w+)-linux-\w+)?\.so$")
_SHARED_LIBRARY = re.compile(r"\.so(\.\d+)*$")
_LINKER_SCRIPT = re.compile(rb"\b(INPUT|GROUP) ?\(")


def findings(wheel: Wheel, contents: Contents, linkage: Linkage) -> Iterator[Finding]:
    if linkage.claims:
        yield from impostors(wheel, contents)
    if linkage.binaries:
        yield from _architecture(wheel, contents, linkage)
        yield from extension_names(wheel, linkage)
        yield from _promises(linkage)
        yield from _loose_ends(linkage)
        yield from misaligned(linkage, _LARGEST_PAGE.get(linkage.arch, _USUAL_PAGE))
        yield from _leaks(linkage)
        yield from stacks(linkage)
    yield from _bundled(wheel)


def misaligned(linkage: Linkage, page_size: int) -> Iterator[Finding]:
    pages = {n: e.largest_page for n, e in linkage.binaries.items() if e.largest_page < page_size}
    if pages:
        count = "1 library" if len(pages) == 1 else f"{len(pages)} libraries"
        yield Finding(
            "page-alignment",
            "error",
            f"{count} cannot load on a kernel with {page_size // 1024} KiB pages: {some(pages)}.",
            f"segments aligned to {min(pages.values())} bytes",
            f"segments aligned to {page_size} bytes",
            f"Link with -Wl,-z,max-page-size={page_size}, use patchelf 0.12 or later, and strip "
            "before repairing, never after.",
            tuple(sorted(pages)),
        )


def impostors(wheel: Wheel, contents: Contents) -> Iterator[Finding]:
    members = [
        name
        for name in wheel.names
        if _SHARED_LIBRARY.search(name)
        and name not in contents.binaries
        and not _LINKER_SCRIPT.search(next(wheel.chunks(name), b""))
    ]
    if members:
        yield Finding(
            "not-elf",
            "error",
            "A file named as a shared library is none, and will not load.",
            some(members),
            "ELF shared libraries",
            "pip installs a symlink as a text file: `tfwheels repair` puts the library in its "
            "place. Otherwise build the wheel again.",
            tuple(sorted(members)),
        )


def _architecture(wheel: Wheel, contents: Contents, linkage: Linkage) -> Iterator[Finding]:
    tagged = {ELF_ARCH.get(claim.arch, claim.arch) for claim in linkage.claims}
    foreign = {name: elf for name, elf in contents.binaries.items() if {elf.arch} != tagged}
    if foreign:
        # A wheel may carry programs or firmware for other machines, if Python never imports them.
        fatal = tagged and len(foreign) == len(contents.binaries)
        yield Finding(
            "architecture",
            "error" if fatal or any(elf.is_extension for elf in foreign.values()) else "warning",
            f"The tag does not name the architecture of {some(foreign)}.",
            some({elf.arch for elf in foreign.values()}),
            some(tagged or {tag.platform for tag in wheel.tags}),
            "Compile for the architecture that you mean. If the binaries are right, "
            "`tfwheels repair` corrects the tag.",
            tuple(sorted(foreign)),
        )


def extension_names(wheel: Wheel, linkage: Linkage) -> Iterator[Finding]:
    """Python imports name.cpython-39-aarch64-linux-gnu.so only if all of that fits it."""
    abis = {tag.abi for tag in wheel.tags}
    importable, misnamed = set(), {}
    for name, elf in linkage.binaries.items():
        if elf.is_extension and (match := EXTENSION.search(name)):
            arch = _TRIPLE_ARCH.get(match["arch"], match["arch"]) or elf.arch
            if arch == elf.arch and (f"cp{match['abi']}" in abis or "none" in abis):
                importable.add(name[: match.start()])
            else:
                misnamed[name] = match
    if lost := {n: m[0] for n, m in misnamed.items() if n[: m.start()] not in importable}:
        yield Finding(
            "python-abi",
            "error",
            f"The Python in the tag will not import {some(lost)}.",
            some(set(lost.values())),
            f"a suffix for {some(abis)} on {linkage.arch}",
            "Build with the Python that the wheel is for. In a cross build, take the suffix "
            "from the target's Python. If the binaries are right, `tfwheels repair` corrects the "
            "tag.",
            tuple(sorted(lost)),
        )


def _promises(linkage: Linkage) -> Iterator[Finding]:
    claims = [claim for claim in linkage.claims if claim.arch == linkage.arch]
    if wrong := [str(claim) for claim in claims if claim.family not in ("linux", linkage.family)]:
        yield Finding(
            "libc",
            "error",
            "The binaries are linked against another C library than the tag names.",
            "musl" if linkage.family == "musllinux" else "glibc",
            f"that of {some(wrong)}",
            "Correct the tag with `tfwheels repair`.",
        )
    elif promised := [policy for claim in claims if (policy := policy_of(claim))]:
        yield from breaches(linkage, promised[0])  # What the oldest allows, the others do.
    elif claims and linkage.policies:
        outside = [library for library in linkage.external if not linkage.is_system(library)]
        needs = f"a need for {some(outside)}" if outside else f"binaries for {earned_tag(linkage)}"
        pypi = "" if claims[0].arch in _PLAIN_ON_PYPI else ", and PyPI refuses it"
        yield Finding(
            "plain-linux",
            "warning",
            f"The tag promises nothing: pip installs the wheel on any Linux{pypi}.",
            f"{claims[0]}, with {needs}",
            f"a {linkage.family} tag",
            "Run `tfwheels repair`.",
        )


def _loose_ends(linkage: Linkage) -> Iterator[Finding]:
    if members := sorted({name for names in linkage.astray.values() for name in names}):
        yield Finding(
            "missing-rpath",
            "warning",
            f"No RPATH leads from {some(members)} to a library in the wheel, so loading depends "
            "on the order of imports.",
            some(linkage.astray),
            "an RPATH to each bundled library",
            "`tfwheels repair` adds them.",
            tuple(members),
        )
    if members := sorted({name for names in linkage.borrowed.values() for name in names}):
        yield Finding(
            "needs-tensorflow",
            "warning",
            f"TensorFlow must be imported before {some(members)} can load.",
            some(linkage.borrowed),
            "TensorFlow's own copy, already loaded",
            "For an add-on this is right: require the TensorFlow that it was built against.",
            tuple(members),
        )
    if members := sorted({name for names in linkage.optional.values() for name in names}):
        yield Finding(
            "optional-library",
            "warning",
            f"The rest of the wheel loads, but a library that is not in it is needed by "
            f"{some(members)}, which Python does not import.",
            some(linkage.optional, 10),
            "libraries in the wheel, or sure to be on the system",
            "For plug-ins this is right: install the library where you use that feature.",
            tuple(members),
        )


def executable_stacks(linkage: Linkage) -> list[str]:
    """The libraries that ask for one. A program may still have it."""
    asking = (name for name, elf in linkage.binaries.items() if elf.executable_stack)
    return sorted(filter(_SHARED_LIBRARY.search, asking)) if linkage.family == "manylinux" else []


def stacks(linkage: Linkage) -> Iterator[Finding]:
    if members := executable_stacks(linkage):
        yield Finding(
            "executable-stack",
            "warning",
            f"glibc 2.41 and later refuse to load {some(members)}.",
            "a request for an executable stack",
            "no such request",
            "Link with -Wl,-z,noexecstack, or take a later release. Until then, start Python with "
            "GLIBC_TUNABLES=glibc.rtld.execstack=2.",
            tuple(members),
        )


def _leaks(linkage: Linkage) -> Iterator[Finding]:
    leaks = {
        (name, entry or "the current folder")
        for name, elf in linkage.binaries.items()
        for entry in filter(is_leaked, elf.search_path)
    }
    if members := sorted({name for name, _ in leaks}):
        yield Finding(
            "leaked-rpath",
            "warning",
            f"A folder of the build machine is searched for libraries by {some(members)}.",
            some({entry for _, entry in leaks}),
            "RPATH entries that start with $ORIGIN",
            "`tfwheels repair` removes them.",
            tuple(members),
        )


def _bundled(wheel: Wheel) -> Iterator[Finding]:
    if copies := grafted_copies(wheel):
        yield Finding(
            "tensorflow-copy",
            "error",
            "A second copy of a TensorFlow library was grafted in. Its kernels will register "
            "twice, or with the wrong copy.",
            some(copies),
            "no TensorFlow library under .libs",
            "Start from the wheel as it was before auditwheel, and run `tfwheels repair` on that.",
            tuple(sorted(copies)),
        )
    if gomp := [n for n in wheel.names if re.match(r"libgomp\b.*\.so", posixpath.basename(n))]:
        yield Finding(
            "libgomp",
            "warning",
            "The wheel bundles libgomp. Loaded late, above all on aarch64, it fails with "
            '"cannot allocate memory in static TLS block".',
            some(gomp),
            "no OpenMP runtime",
            "Build with the threadpool runtime (--config=mkl_aarch64_threadpool), not OpenMP. "
            "Until then import this package first, or name its libgomp in LD_PRELOAD.",
            tuple(sorted(gomp)),
        )
