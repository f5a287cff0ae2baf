"""Failures of repairing and uploading a wheel."""

import re

from tfwheels.explain.kind import Kind

_GLIBC_MINOR = {"1": 5, "2010": 12, "2014": 17}


def _glibc_minors(text: str) -> list[int]:
    tags = re.findall(r"manylinux(?:(1|2010|2014)|_2_(\d{1,3}))_", text)
    return [_GLIBC_MINOR.get(alias) or int(minor) for alias, minor in tags]


def _tag_is_true(log: str) -> bool:
    """auditwheel gives its verdict on sound wheels too, so compare it with the wheel's name."""
    before, found, verdict = log.rpartition("consistent")
    if not found:
        return False
    name, named, _ = before.rpartition(".whl")
    promised = _glibc_minors(name.rpartition("-")[2] if named else "manylinux2014_")
    needed = _glibc_minors(verdict)
    return not promised or (bool(needed) and needed[0] <= min(promised))


KINDS = (
    Kind(
        "library-not-located",
        ("Cannot repair wheel, because required library ... could not be located",),
        cause="auditwheel cannot find a library that the wheel needs. If it is TensorFlow's own, "
        "either the wheel is an add-on, or an extension lacks the RPATH to its sibling.",
        remedy="For an add-on, give auditwheel --exclude with that name: a second copy of "
        "libtensorflow_framework does not load. For TensorFlow itself, add the RPATH with "
        "patchelf. For any other library, put the target's copy on LD_LIBRARY_PATH.",
    ),
    Kind(
        "false-platform-tag",
        (
            "is consistent with the following platform tag: '...linux...'",
            "presence of too-recent versioned symbols",
        ),
        cause="The wheel needs a newer system than its tag promises, because it was built with a "
        "newer toolchain. manylinux2014 allows GLIBC 2.17, GLIBCXX 3.4.19 and CXXABI 1.3.7.",
        remedy="`tfwheels check` names the symbol versions. Rebuild with `tfwheels build`, which "
        "links against glibc 2.17, or let `tfwheels repair` give the wheel its true tag.",
        unless=_tag_is_true,
    ),
    Kind(
        "foreign-repair",
        ("can't repair wheel ... architecture to a wheel", "--plat: invalid choice"),
        cause="auditwheel offers only the tags of the machine that it runs on, and this is not "
        "one of them or not the wheel's.",
        remedy="Use `tfwheels repair`, or give auditwheel --plat auto and check the tag it gives.",
    ),
    Kind(
        "file-too-large",
        (
            "File too large. Limit for project",
            "Project size too large",
            "413 Client Error",
            "HTTPError: 413",
        ),
        cause="The wheel is over the index's size limit. PyPI's is 100 MB a file unless the "
        "project has been granted more.",
        remedy="Ask for a higher limit and give it to `tfwheels publish --size-limit`, or serve "
        "the wheels yourself with `tfwheels index --out DIR`.",
    ),
    Kind(
        "already-uploaded",
        (
            "400 File already exists",
            "400 Client Error: File already exists",
            "File already exists ('",
            "File already exists. See",
            "Package ....whl... already exists!",
            "support for the following features: --skip-existing",
        ),
        cause="An index takes each file name once, and twine can skip the ones it has only on "
        "PyPI.",
        remedy="`tfwheels publish` compares hashes with any index and skips what is there. Other "
        "bytes need a new version.",
    ),
)
