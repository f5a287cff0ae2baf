"""A line means what it does by who said it, and by whether the run went on after it."""

import io

import pytest

from tfwheels.explain import examine

FAR = "[193 / 481] Compiling tensorflow/lite/kernels/lstm_eval.cc; 1s local\n" * 20_000
ODD = "ValueError: odd\n"
KILLED = "g++: fatal error: Killed signal terminated program cc1plus\n"
SPAWN = "File '/usr/lib/python3.9/subprocess.py', line 9, in _execute_child\n  raise a\n"
ASIDES = [
    "a.py:9: UserWarning: no plug-in\ncaused by: ['a.so: undefined symbol: _ZN3tsl1fEv']\n",
    "CMake Warning at a.cmake:9 (message):\n  Tried.\n\n  No package 'zlib' found\n",
    "--   No package 'zlib' found\n",
    "/usr/bin/ld: cannot find -lblas\ncollect2: error\nfailure.\nremoving: _configtest.c\n",
    "make: *** [Makefile:9: clean] Error 127 (ignored)\n",
    "./build.sh: line 9: lsb_release: command not found\n",
    "a 1.0 requires b<2, but you have b 2.0 which is incompatible.\n",
]


def read(log):
    found = examine(io.BufferedReader(io.BytesIO(log.encode())))
    first = found.first_error and found.first_error.line.text + "\n"
    return [each.kind for each in found.diagnoses], first


@pytest.mark.parametrize("aside", ASIDES)
def test_what_the_run_went_past_is_no_cause_of_a_later_error(aside):
    assert read(aside)[0]
    assert read(aside + ODD) == ([], ODD)


@pytest.mark.parametrize("between", ["", FAR], ids=["near", "far"])
def test_a_success_ends_what_stood_before_it(between):
    assert read(f"{KILLED}{between}Successfully installed a-1\n{between}{ODD}") == ([], ODD)
    assert read(ASIDES[0] + between + ODD) == ([], ODD)


def test_only_a_build_makes_up_for_a_failed_build():
    failed = f"{KILLED}FAILED: Build did NOT complete successfully\n"
    assert read(f"{failed}Successfully installed a-1\n{ODD}")[0] == ["out-of-memory"]
    assert read(f"{failed}INFO: Build completed successfully\n{ODD}") == ([], ODD)


def test_a_report_that_a_command_failed_does_not_hide_why():
    log = "sh: 1: xz: not found\nsubprocess.CalledProcessError: Command 'xz' returned 1\n"
    assert read(log)[0] == ["missing-program"]


@pytest.mark.parametrize(
    ("log", "kind"),
    [
        ("aarch64-linux-gnu-ld.gold: fatal error: a.o: file is empty", "damaged-object"),
        ("/usr/bin/ar: a.a: File truncated", "damaged-object"),
        ("build: a.txt: file is empty", None),
        ("/usr/bin/ld: warning: a.o: file is empty", None),
        ("/usr/bin/ld: unrecognised emulation mode: aarch64linux", "object-of-other-architecture"),
        ("ld: a.o: dangerous relocation: unsupported relocation", "not-position-independent"),
        ("ld.gold: error: Stub is too far away", "branch-out-of-range"),
        ("ld: cannot find a/b.o: No such file or directory", "missing-file"),
        ("make: arm-linux-gnueabihf-g++: No such file or directory", "missing-program"),
        ("sed: can't read a.bzl: No such file or directory", "missing-file"),
        ("rm: cannot remove 'a': No such file or directory", None),
        ("FileNotFoundError: [Errno 2] No such file or directory: 'xz'", "missing-file"),
        (SPAWN + "FileNotFoundError: [Errno 2] No such file or directory: 'xz'", "missing-program"),
        ("KeyError: 'aarch64'", "unsupported-cpu"),
        ("Error in fail: Unsupported platform: linux_ppc64le", "unsupported-cpu"),
        ("File 'mine.py', line 9\n  f'{a'\nSyntaxError: invalid syntax", None),
        ("CMake Error at a.cmake:9 (message):\n  Build step for eigen failed: 2", "dead-download"),
        ("+ echo 'No space left on device'", None),
    ],
)
def test_a_line_is_read_by_who_said_it(log, kind):
    assert read(log + "\n")[0] == [kind] * bool(kind)


def test_a_linker_needs_no_label_to_report_an_error():
    said = "/usr/bin/ld: a.so: version node not found for symbol f@@V1\n"
    log = f"/usr/bin/ld: a.o: in function `f':\n{said}collect2: error: ld returned 1 exit status\n"
    assert read(log) == ([], said)
