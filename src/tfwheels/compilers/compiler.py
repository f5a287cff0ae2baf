"""What a build tool must be told of a compiler, and the flags that we give to every one."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from tfwheels.target import Arch

# The folder of a toolchain that holds the compiler.
PREFIX = "cc"

TOOLS = ("ar", "cpp", "dwp", "gcc", "gcov", "ld", "nm", "objcopy", "objdump", "strip")

COMPILE = (
    *("-fstack-protector", "-g0", "-O2", "-DNDEBUG", "-ffunction-sections", "-fdata-sections"),
    *("-no-canonical-prefixes", "-Wno-builtin-macro-redefined"),
    *(f'-D__{name}__="redacted"' for name in ("DATE", "TIME", "TIMESTAMP")),
)
_LINK = ("-no-canonical-prefixes", "-Wl,-z,relro,-z,now", "-Wl,--gc-sections")


@dataclass(frozen=True, kw_only=True)
class CompilerLayout:
    """Files are globs in the toolchain's folder. In a flag, `%` stands for that folder."""

    name: str
    tools: Mapping[str, str]
    programs: tuple[str, ...]
    headers: tuple[str, ...]
    libraries: tuple[str, ...]
    compile_flags: tuple[str, ...]
    cxx_flags: tuple[str, ...] = ()
    link_flags: tuple[str, ...]  # They follow the objects.
    features: tuple[str, ...] = ()  # What Bazel may count on, by its names for them.
    texts: Mapping[str, str] = field(default_factory=dict)  # Those in bin/ are programs.


def link_options(arch: Arch) -> tuple[str, ...]:
    return (*_LINK, f"-Wl,-z,max-page-size={arch.page_size}")
