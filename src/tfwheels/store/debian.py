"""Debian's binary packages for another architecture: which are needed, and their files."""

import lzma
import os
import re
import shutil
import struct
from collections.abc import Iterable
from contextlib import closing
from pathlib import Path, PurePosixPath

from debian.arfile import ArError
from debian.debfile import DebFile

from tfwheels.errors import Error
from tfwheels.recipe.lock import File, WantDebs

_FIELD = re.compile(r"^(Package|Depends|Pre-Depends|Filename|Size|SHA256): (.*)", re.M)
_LIBRARY = re.compile(r"(?:^|, )(z?lib[\w.+-]+)")  # The first of any alternatives.
_MERGED = ("bin", "lib", "lib64", "sbin")  # Older suites keep these apart from /usr.
_MFFS, _KIND, _REGISTER = 0xFC00048E, 0x001FF800, 0x03E00000


def index_of(want: WantDebs) -> File:
    return File(f"debian:dists/{want.suite}/main/binary-{want.arch}/Packages.xz", "")


def closure(want: WantDebs, index: Path) -> tuple[File, ...]:
    """The packages and the libraries that they depend on. Nothing is ever configured or booted."""
    try:
        paragraphs = lzma.decompress(index.read_bytes()).decode().strip().split("\n\n")
    except (lzma.LZMAError, UnicodeError) as error:
        message = f"The mirror's list of Debian {want.suite} for {want.arch} cannot be read."
        raise Error(message, "Sign in to any proxy, or use another Debian mirror.") from error
    packages = {each["Package"]: each for each in (dict(_FIELD.findall(p)) for p in paragraphs)}
    if absent := [name for name in want.packages if name not in packages]:
        message = f"Debian {want.suite} has no {', '.join(absent)} for {want.arch}."
        raise Error(message, "Choose another Python with --python.")
    names = list(want.packages)
    for name in names if want.with_libraries else ():
        depends = ", ".join(packages[name].get(field, "") for field in ("Depends", "Pre-Depends"))
        names += [n for n in _LIBRARY.findall(depends) if n in packages and n not in names]
    found = [packages[name] for name in dict.fromkeys(names)]
    return tuple(File(f"debian:{p['Filename']}", p["SHA256"], int(p["Size"])) for p in found)


def install(debs: Iterable[Path], root: Path) -> None:
    """Lay the files out with a merged /usr. Links are made last, and all lead within `root`."""
    links = {root / name: root / "usr" / name for name in _MERGED}
    for deb in debs:
        with closing(_opened(deb)) as package, package.data.tgz() as tar:
            for member in tar:
                path = _within(root, member.name)
                if member.issym():
                    folder = PurePosixPath(member.name).parent
                    links.setdefault(path, _within(root, str(folder / member.linkname)))
                elif source := tar.extractfile(member):
                    path.parent.mkdir(parents=True, exist_ok=True)
                    with path.open("wb") as file:
                        shutil.copyfileobj(source, file)
                    path.chmod(0o755 if member.mode & 0o100 else 0o644)
    for path, target in links.items():
        if not os.path.lexists(path) and not any(parent in links for parent in path.parents):
            path.parent.mkdir(parents=True, exist_ok=True)
            path.symlink_to(os.path.relpath(target, path.parent))
    for libm in root.glob("usr/lib/powerpc64le-linux-gnu/libm.so.6"):
        (root / "for-power8").mkdir()
        (root / "for-power8" / libm.name).write_bytes(_with_plain_mffs(libm.read_bytes()))


def _with_plain_mffs(code: bytes) -> bytes:
    """glibc counts on a POWER8 to run POWER9's kinds of mffs as the plain one. QEMU 7.2's traps."""
    whole = len(code) // 4 * 4
    words = (word for (word,) in struct.iter_unpack("<I", code[:whole]))
    mended = [word & ~_KIND if word & ~(_KIND | _REGISTER) == _MFFS else word for word in words]
    return struct.pack(f"<{len(mended)}I", *mended) + code[whole:]


def _within(root: Path, name: str) -> Path:
    parts = PurePosixPath(os.path.normpath(f"/{name.lstrip('/')}")).parts[1:]
    return root.joinpath("usr" if parts and parts[0] in _MERGED else "", *parts)


def _opened(deb: Path) -> DebFile:
    try:
        return DebFile(deb)
    except (ArError, OSError) as error:
        raise Error(f"{deb.name} is not a Debian package.", "Use another Debian mirror.") from error
