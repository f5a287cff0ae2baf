import lzma
import shutil
import subprocess
from unittest.mock import Mock

import pytest
from serving import serving_folder

from tfwheels.errors import Error
from tfwheels.executor import Host
from tfwheels.files import remove
from tfwheels.recipe.lock import WantDebs
from tfwheels.run.locks import Resolver, merged
from tfwheels.store import debian
from tfwheels.store.cache import Store
from tfwheels.store.mirrors import Mirrors

INDEX = {
    "python3-numpy": "python3:any, libblas3 | libblas.so.3, libc6 (>= 2.29), python3-pkg-resources",
    "libblas3": "libc6",
    "libc6": "libgcc-s1, libvirtual",
    "libgcc-s1": "gcc-12-base (= 12), libc6",
    "python3-pkg-resources": "",
}


def test_only_the_libraries_that_a_package_needs_come_with_it(tmp_path):
    paragraphs = [
        f"Package: {name}\nDepends: {needs}\nFilename: pool/{name}.deb\nSize: 1\nSHA256: ab\n"
        for name, needs in INDEX.items()
    ]
    (index := tmp_path / "Packages.xz").write_bytes(lzma.compress("\n".join(paragraphs).encode()))
    files = debian.closure(WantDebs("bookworm", "armhf", ("python3-numpy",)), index)

    assert [each.filename for each in files] == [f"{name}.deb" for name in list(INDEX)[:4]]
    with pytest.raises(Error, match="bookworm has no python2 for armhf"):
        debian.closure(WantDebs("bookworm", "armhf", ("python2",)), index)


@pytest.mark.skipif(not shutil.which("dpkg-deb"), reason="dpkg-deb makes the package")
def test_files_land_under_usr_and_every_link_stays_inside(tmp_path):
    tree, root = tmp_path / "tree", tmp_path / "root"
    for folder in ("DEBIAN", "lib/triple", "lib64"):
        (tree / folder).mkdir(parents=True)
    control = "Package: a\nVersion: 1\nArchitecture: all\nMaintainer: none\nDescription: none\n"
    (tree / "DEBIAN/control").write_text(control)
    (tree / "lib/triple/ld.so").write_text("loader")
    (tree / "lib64/absolute").symlink_to("/lib/triple/ld.so")
    (tree / "lib64/climbing").symlink_to("../../../../lib/triple/ld.so")
    subprocess.run(["dpkg-deb", "--build", tree, tmp_path / "a.deb"], check=True)
    debian.install([tmp_path / "a.deb"], root)

    for name in ("lib64/absolute", "lib64/climbing", "lib/triple/ld.so"):
        assert (root / name).resolve() == root / "usr/lib/triple/ld.so"


@pytest.mark.parametrize(("moves", "then"), [(True, "2"), (False, "1")])
def test_a_point_release_renews_only_the_packages_for_tests(tmp_path, monkeypatch, moves, then):
    want = WantDebs("bookworm", "arm64", ("a",), is_floating=moves)
    store, pool = Store(tmp_path), tmp_path / "pool"
    (index := tmp_path / debian.index_of(want).path).parent.mkdir(parents=True)

    def release(version):
        remove(pool)
        pool.mkdir()
        (pool / f"a_{version}.deb").touch()
        text = f"Package: a\nFilename: pool/a_{version}.deb\nSize: 0\nSHA256: {version * 64}\n"
        index.write_bytes(lzma.compress(text.encode()))

    def settled():
        resolver, path = Resolver(store, Mirrors(Host()), Mock()), store.lock_path("test")
        return resolver.settle_from(lambda inputs: inputs.fetch(want), merged(path), path).file

    with serving_folder(tmp_path) as url:
        monkeypatch.setenv("TFWHEELS_DEBIAN_MIRROR", url)
        release("1")
        first = settled()
        release("2")
        store.slot("downloads", first.key).finish({})
        assert settled() == first  # The cache has it.
        store.slot("downloads", first.key).reset()
        assert settled().filename == f"a_{then}.deb"
    assert settled().filename == f"a_{then}.deb"  # A mirror that is down changes nothing.
