"""Failures of fetching, configuring, compiling and linking."""

from tfwheels.errors import FREE_SPACE
from tfwheels.explain.kind import Kind


def _another_mirror_follows(log: str) -> bool:
    """Bazel warns of each mirror that fails. It reports an error only once all of them have."""
    return "WARNING:" in log.splitlines()[-1]


KINDS = (
    Kind(
        "out-of-memory",
        (
            "Killed signal terminated program",
            "internal compiler error: Killed",
            "unable to execute command: Killed",
            "terminated with signal 9 [Killed]",
            "virtual memory exhausted",
            "cc1plus: out of memory allocating",
            "unexpected EOF from Bazel server",
            "Server terminated abruptly",
        ),
        cause="The compiler or Bazel's server was killed, most likely for lack of memory.",
        remedy="Run `tfwheels build` again with a smaller --jobs; finished work is kept. A single "
        "file can need more than a small board has, whatever Bazel's RAM flags say: then add "
        "swap, raise the container's limit, or cross-build on a larger machine with --arch.",
    ),
    Kind(
        "disk-full",
        ("No space left on device", "Disk quota exceeded"),
        cause="The disk, or your quota on it, is full.",
        remedy=FREE_SPACE,
    ),
    Kind(
        "wrong-bazel",
        (
            "Please upgrade your bazel installation to version",
            "Please downgrade your bazel installation to version",
            "trying to build requires Bazel",
        ),
        cause="This release of TensorFlow accepts a narrow range of Bazel versions, and this "
        "Bazel is outside it. The message names only one end of the range.",
        remedy="Use the version in the tree's .bazelversion, or one between the two bounds in its "
        "configure.py. `tfwheels build` installs the recipe's own Bazel.",
    ),
    Kind(
        "no-bazel-binary",
        ("could not download Bazel: ... 404",),
        cause="That version of Bazel has no binary for this machine. Those for arm64 begin at "
        "3.4.0.",
        remedy="Set USE_BAZEL_VERSION to a later version that configure.py still accepts, or "
        "bootstrap Bazel from its dist archive with compile.sh.",
    ),
    Kind(
        "bazel-install-dates",
        ("corrupt installation: file",),
        cause="Bazel takes its own files for altered unless they are dated years ahead. Copying "
        "them, or installing Bazel as a conda package, resets the dates.",
        remedy="Delete the install folder that the message names, and Bazel unpacks it again. For "
        "conda's Bazel, copy share/bazel/install instead and date the copy ten years ahead.",
    ),
    Kind(
        "bazel-process-wrapper",
        ("Invalid cpu_value",),
        cause="TensorFlow could not learn the system's name from uname. This is not about CUDA: "
        "conda's Bazel can run no command when it is given a private --output_user_root.",
        remedy="Give Bazel --output_base instead, and see that uname is on its PATH.",
    ),
    Kind(
        "nameless-user",
        ("unable to look up name of current user",),
        cause="Bazel needs a user name, and this uid is not in /etc/passwd, as is usual in a "
        "container.",
        remedy="Set USER, and set HOME to a folder that this uid can write to.",
    ),
    Kind(
        "no-python-command",
        tuple(
            f"env: {name}: No such file or directory"
            for name in ("python", "'python'", "python3", "'python3'")
        ),
        cause="A build script starts Python by a name that is not on its PATH.",
        remedy="Put a folder that has both `python` and `python3` on PATH, as a virtual "
        "environment's bin does.",
    ),
    Kind(
        "centos-mirrors-gone",
        ("Cannot find a valid baseurl for repo",),
        cause="yum found no mirror. Those of CentOS 7, on which manylinux2014 is based, are gone.",
        remedy="Install nothing with yum in that image: mount the tools that the build needs.",
    ),
    Kind(
        "dead-download",
        (
            "Checksum was ... but wanted",
            "All mirrors are down",
            "Error downloading [",
            "no such package '@icu//",
        ),
        cause="An archive that TensorFlow pins could not be fetched: its mirrors have dropped it, "
        "cannot be reached from here, or now serve other bytes.",
        remedy="Put a copy with the wanted SHA-256 in a folder, under the URL's file name, and "
        "give `tfwheels build` --bazel-flag=--distdir=FOLDER. Never accept a new hash without "
        "comparing the contents. Where the recipe has them, --sources debian needs no such mirror.",
        unless=_another_mirror_follows,
    ),
    Kind(
        "download-while-offline",
        ("Failed to download ... download is disabled",),
        cause="The compile runs with downloads off, and needs a repository that was not fetched "
        "beforehand.",
        remedy="If a --bazel-flag brought that repository in, leave the flag out. Otherwise fetch "
        "with `bazel build --nobuild` and the compile's own flags; `bazel fetch` misses some.",
    ),
    Kind(
        "google-internal-labels",
        ("no such package 'tools/cc_target_os", "argument...default_applicable_licenses"),
        cause="A BUILD file, usually that of Chromium's copy of ruy, uses names that exist only "
        "inside Google.",
        remedy="Patch it to select on @platforms constraints and to drop "
        "default_applicable_licenses, as `tfwheels build lite-2.14 --sources debian` does.",
    ),
    Kind(
        "no-configuration-for-cpu",
        ("attribute '...' ...doesn't match this configuration",),
        cause="A select() has no branch for the target. From TensorFlow 2.8 on, XNNPACK's have "
        "none for POWER.",
        remedy="On ppc64le, pass --bazel-flag=--define=tflite_with_xnnpack=false; if that is not "
        "enough, patch XNNPACK out of tensorflow/lite's BUILD files. Elsewhere, see that Bazel's "
        "--platforms is the target's. `bazel build --nobuild` tries a fix without compiling.",
    ),
    Kind(
        "no-such-target",
        (
            "no such target '//tensorflow/tools/pip_package",
            "Config value ... is not defined in any .rc file",
        ),
        cause="The command is for another release: this one has no such target or --config.",
        remedy="In //tensorflow/tools/pip_package, build :build_pip_package up to 2.16 and :wheel "
        "from 2.17. Use only the configs in the tree's .bazelrc; configure suggests some that "
        "are gone.",
    ),
    Kind(
        "numpy-too-new-to-compile",
        ("compilation of rule '//tensorflow/python:bfloat16_lib' failed",),
        cause="NumPy 1.19 changed the type of a callback, and TensorFlow up to 2.2 does not "
        "compile against it.",
        remedy="Install 'numpy<1.19', run `bazel clean --expunge` so that the newer headers are "
        "forgotten, and configure again.",
    ),
    Kind(
        "glibc-too-new-to-compile",
        ("ambiguating new declaration of 'long int gettid", "declaration of 'gettid' follows"),
        cause="glibc has had gettid since 2.30, and the gRPC inside this TensorFlow defines its "
        "own.",
        remedy="Compile against an older glibc, such as manylinux2014's 2.17, or patch gRPC to "
        "call its function sys_gettid.",
    ),
    Kind(
        "no-crypt-header",
        ("crypt.h: No such file or directory", "'crypt.h' file not found"),
        cause="An old Python's Python.h includes crypt.h, which this sysroot lacks.",
        remedy="Add libxcrypt's headers to the include path. An empty crypt.h also serves, since "
        "TensorFlow calls nothing in it.",
    ),
    Kind(
        "devtoolset-link",
        (
            "undefined reference to 'operator delete(void*, unsigned long)",
            "undefined reference to '__cxa_throw_bad_array_new_length",
        ),
        cause="The newer half of libstdc++ was not linked. CentOS's devtoolset keeps it in a "
        "static library, which Bazel names too early on the command line.",
        remedy="Export BAZEL_LINKLIBS=-l%:libstdc++.a, both to bootstrap Bazel and to build.",
    ),
    Kind(
        "branch-out-of-range",
        (
            "relocation truncated to fit: R_AARCH64_CALL26",
            "relocation truncated to fit: R_AARCH64_JUMP26",
        ),
        cause="The library is larger than an aarch64 branch can span, and the linker's "
        "workaround for Cortex-A53 erratum 843419 pushes some calls out of reach.",
        remedy="Link with lld: --bazel-flag=--linkopt=-fuse-ld=lld. If the wheel will never run "
        "on a Cortex-A53, --bazel-flag=--linkopt=-mno-fix-cortex-a53-843419 is the other way.",
    ),
    Kind(
        "no-emulator",
        ("Exec format error", "exec format error", "qemu-...: Could not open '/lib...ld"),
        cause="A program for another architecture was started with no emulator, or without that "
        "architecture's loader and libraries.",
        remedy="Install qemu-user-static, and give QEMU the target's sysroot with -L or "
        "QEMU_LD_PREFIX. If Bazel ran the program, a host tool was built with the target's flags.",
    ),
    Kind(
        "nox-no-interpreter",
        ("Python interpreter ... not found",),
        cause="nox looks for each Python on this machine, and can skip the session with status 0 "
        "when one is missing.",
        remedy="Install that Python. `tfwheels build --python` installs its own.",
    ),
)
