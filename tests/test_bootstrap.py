"""./bootstrap with the real apt, on lists of our own. apt only says what it would install."""

import hashlib
import os
import shutil
import subprocess
from pathlib import Path

import pytest

CHECKOUT = Path(__file__).parents[1]
PROGRAMS = "apt-cache apt-get cat chmod dirname dpkg env git grep id mkdir patch rm sed sha256sum"

pytestmark = pytest.mark.skipif(
    not shutil.which("apt-get") or os.getuid() != 0, reason="needs apt, and would call sudo"
)


def bootstrap(folder, *programs, venv=".venv", **env):
    """Runs it in a checkout whose Python packages are in place."""
    for each in ("bin", f"{venv}/bin"):
        (folder / each).mkdir(parents=True)
    for name in PROGRAMS.split():
        (folder / "bin" / name).symlink_to(shutil.which(name))
    for name in programs:
        (folder / "bin" / name).symlink_to("/bin/true")
    for name in ("pyproject.toml", "requirements.txt", f"{venv}/home", f"{venv}/bin/nox"):
        (folder / name).touch(0o755)
    stamp = hashlib.sha256(f"{folder.resolve()}\n".encode()).hexdigest()
    (folder / venv / "stamp").write_text(f"{stamp}  -\n")

    env |= {"HOME": folder, "PATH": f"{folder}/bin:{folder}/.local/bin"}
    script = shutil.copy(CHECKOUT / "bootstrap", folder)
    done = subprocess.run([script], env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done


def test_the_users_own_environment_and_commands_are_left_alone(tmp_path):
    theirs = {".venv/pyvenv.cfg": "theirs", ".local/bin/invoke": "theirs"}
    for name, text in {**theirs, ".local/bin/nox": "#!/bin/sh\n# A tfwheels launcher."}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    bootstrap(tmp_path, "qemu-aarch64", venv=".venv-tfwheels")
    assert {name: (tmp_path / name).read_text() for name in theirs} == theirs
    assert {it.name for it in (tmp_path / ".local/bin").iterdir()} == {"invoke", "tfwheels"}
    assert ".venv-tfwheels/bin/tfwheels" in (tmp_path / ".local/bin/tfwheels").read_text()


@pytest.mark.parametrize(
    ("offered", "installed"),
    [
        pytest.param(
            {"qemu-user-static": "", "qemu-user": "", "qemu-user-binfmt": ""},
            {"qemu-user-static"},
            id="debian-12",
        ),
        pytest.param(
            {
                "qemu-user": "",
                "qemu-user-binfmt": "Provides: qemu-user-static\n",
                "qemu-user-binfmt-hwe": "Provides: qemu-user-static\n",
            },
            {"qemu-user", "qemu-user-binfmt"},
            id="ubuntu-26.04",
        ),
    ],
)
def test_qemu_is_installed_by_the_name_that_it_has(tmp_path, offered, installed):
    for folder in ("repository", "lists/partial", "archives/partial"):
        (tmp_path / folder).mkdir(parents=True)
    (tmp_path / "repository/Packages").write_text(
        "".join(
            f"Package: {name}\nVersion: 1\nArchitecture: all\nFilename: x.deb\nSize: 1\n{more}\n"
            for name, more in offered.items()
        )
    )
    (tmp_path / "sources.list").write_text(f"deb [trusted=yes] file:{tmp_path}/repository ./\n")
    (tmp_path / "apt.conf").write_text(
        f'Dir::Etc "{tmp_path}"; Dir::State "{tmp_path}"; Dir::Cache "{tmp_path}";'
        'Dir::State::status "/dev/null"; APT::Get::Simulate "true"; APT::Sandbox::User "root";'
    )
    done = bootstrap(tmp_path, APT_CONFIG=tmp_path / "apt.conf")
    lines = done.stderr.splitlines()
    assert {line.split()[1] for line in lines if line.startswith("Inst ")} == installed
