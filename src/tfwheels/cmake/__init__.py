"""What we write for CMake: the project around upstream's, and the description of a compiler."""

from pathlib import Path

from packaging.version import Version

from tfwheels.bazel.python import NUMPY_TARGET
from tfwheels.compilers.compiler import COMPILE, CompilerLayout, link_options
from tfwheels.target import Target

TOOLCHAIN = "toolchain.cmake"

_HERE = "${CMAKE_CURRENT_LIST_DIR}"


def project() -> dict[str, str]:
    text = Path(__file__).with_name("CMakeLists.txt").read_text()
    return {"CMakeLists.txt": text.replace("@NUMPY_TARGET@", NUMPY_TARGET)}


def package_files(version: str) -> dict[str, str]:
    """What pkg-config and CMake read to find the C library, wherever its archive is unpacked."""
    folder = Path(__file__).with_name("package")
    files = sorted(path for path in folder.rglob("*") if path.is_file())
    return {
        f"lib/{it.relative_to(folder)}": it.read_text().replace("@VERSION@", version)
        for it in files
    }


def version_flags(version: str) -> list[str]:
    """What the library is to say of itself. Upstream's CMake files have an old one written in."""
    parsed = Version(version)
    suffix = version.removeprefix(parsed.base_version).replace(".", "-", 1)
    numbers = {"MAJOR": parsed.major, "MINOR": parsed.minor, "PATCH": parsed.micro}
    return [f"-DTF_{name}={value}" for name, value in {**numbers, "SUFFIX": suffix}.items()]


def toolchain(compiler: CompilerLayout, target: Target) -> dict[str, str]:
    """Every build is told that it crosses, so none runs what it compiles or looks at its host."""
    arch, cpu = target.arch, target.cpu
    common = [each for each in COMPILE if "redacted" not in each]  # Lite prints no date.
    c = [*compiler.compile_flags, *arch.baseline_flags, *common, *(cpu.flags if cpu else ())]
    settings = {
        "SYSTEM_NAME": ["Linux"],
        "SYSTEM_PROCESSOR": [arch.name],
        "TRY_COMPILE_TARGET_TYPE": ["STATIC_LIBRARY"],  # There are no start files for a program.
        "AR": [f"%/{compiler.tools['ar']}"],
        "RANLIB": ["true"],  # Its ar writes the index.
        "SHARED_LINKER_FLAGS_INIT": [*link_options(arch), *arch.link_flags],
    }
    for language, flags in {"ASM": c, "C": c, "CXX": [*compiler.cxx_flags, *c]}.items():
        settings[f"{language}_COMPILER"] = [f"%/{compiler.tools['gcc']}"]
        settings[f"{language}_FLAGS_INIT"] = flags
        settings[f"{language}_STANDARD_LIBRARIES"] = list(compiler.link_flags)
    lines = [f'set(CMAKE_{name} "{" ".join(words)}")\n' for name, words in settings.items()]
    return {TOOLCHAIN: "".join(lines).replace("%", _HERE), **compiler.texts}
