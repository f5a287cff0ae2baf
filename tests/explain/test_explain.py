import bz2
import gzip
import io
import lzma
import re
import subprocess
import sys
import tomllib
import tracemalloc
import zipfile
from itertools import product
from pathlib import Path
from unittest.mock import patch

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tfwheels.errors import Error
from tfwheels.explain import examine, explain
from tfwheels.explain import log as logs
from tfwheels.explain.log import Line
from tfwheels.explain.message import messages
from tfwheels.explain.secrets import without_secrets
from tfwheels.explain.symbols import demangle, owner

HERE = Path(__file__).parent
SAMPLES = tomllib.loads((HERE / "samples.toml").read_text())
CASES = [(kind, line) for kind, lines in SAMPLES.items() for line in lines]
REPORTS = tomllib.loads((HERE / "reports.toml").read_text())["report"]
KINDS = [
    (kind.name or name, kind)
    for first, message, _ in messages()
    for name, kind in {first: message, **message.kinds}.items()
    if kind.cause
]
PROGRESS = "[193 / 481] Compiling tensorflow/lite/kernels/lstm_eval.cc; 1s local\n"
KILLED = SAMPLES["out-of-memory"][0]

IN_CONTEXT = {  # Where the lines before a message decide what it means.
    "numpy-illegal-instruction": "$ python3 -c 'import numpy'\nIllegal instruction",
    "python-without-ssl": "WARNING: the ssl module in Python is not available.\n"
    "ERROR: No matching distribution found for tensorflow",
    "no-network": "WARNING: Retrying (Retry(total=0)) after connection broken\n"
    "ERROR: No matching distribution found for tensorflow",
    "h5py-too-new": "File 'keras/saving/hdf5_format.py', line 9\n"
    "AttributeError: 'str' object has no attribute 'decode'",
    "changed-signature": "File 'site-packages/a.py', line 9\n  f(b=1)\n"
    "TypeError: f() got an unexpected keyword argument 'b'",
    "cmake-package": "CMake Error at FindPackage.cmake:230 (message):\n"
    "  Could NOT find ZLIB (missing: ZLIB_LIBRARY)",
    "mismatched-package": "File 'site-packages/a/b.py', line 9, in <module>\n  f()\nTypeError: no",
    "version-not-understood": "File './configure.py', line 9, in convert_version\n  int(a)\n"
    "ValueError: invalid literal for int() with base 10: '0rc1'",
    "left-out-of-build": "ERROR: BUILD:9:1: Linking tensorflow/cc/ops/gen failed: (Exit 1)\n"
    "libtensorflow_framework.so.2: undefined reference to `tsl::profiler::Start()'",
    "python-too-new": "  def TFE_ContextSetAsync(arg1, async):\n  ^\nSyntaxError: invalid syntax",
}

GOOD_BUILD = """\
W tensorflow/dso_loader.cc:64] dlerror: libcudart.so.11.0: cannot open shared object file
E external/local_xla/cuda_dnn.cc:9261] Unable to register cuDNN factory: one is already registered
_configtest.c:1:10: fatal error: sys/endian.h: No such file or directory
gcc -Werror=format-security -c error_reporter.cc
gcc: numpy/core/src/error.c
ar: adding 4 object files to build/libnpymath.a
ld: warning: directory not found for option '-L/opt/lib'
WARNING: Download from https://example.invalid/a.zip failed: class IOException GET returned 404
WARNING: Download from https://example.invalid/b.zip failed: Checksum was 1111 but wanted 2222
INFO: Analyzed target //tensorflow/tools/pip_package:wheel (36 packages loaded).
[2 / 9] Compiling tensorflow/python/lib/core/bfloat16.cc; 3s local
failure_signal_handler.cc:75:5: warning: missing initializer for member 'previous_action'
   75 |     {SIGILL, "Illegal instruction"},
    case SIGILL:
  signal(SIGILL, handler);
INFO: Build completed successfully, 9 total actions
a-1-cp39-cp39-manylinux_2_17_aarch64.manylinux2014_aarch64.whl is
consistent with the following platform tag: "manylinux_2_17_aarch64".
a-1-cp39-cp39-manylinux_2_28_aarch64.whl is consistent with the
following platform tag: "manylinux_2_27_aarch64".
a-1-cp39-cp39-linux_aarch64.whl is consistent with the following
platform tag: "manylinux_2_34_aarch64".
Building wheel for h5py (setup.py): finished with status 'done'
Successfully installed grpcio-1.37.0 h5py-3.1.0 tflite-runtime-2.14.1
"""


def diagnose(log):
    data = log if isinstance(log, bytes) else log.encode()
    return examine(io.BufferedReader(io.BytesIO(data))).diagnoses


def found(log):
    return {each.kind: [line.number for line in each.lines] for each in diagnose(log)}


def test_every_kind_has_samples():
    reported = (kind for report in REPORTS for kind in report["kind"].split())
    assert {name for name, _ in KINDS} == {*SAMPLES, *IN_CONTEXT, *reported}


@pytest.mark.parametrize("kind", SAMPLES)
def test_names_the_kind_and_quotes_the_line(kind):
    for line in SAMPLES[kind]:
        (diagnosis,) = diagnose(f"{PROGRESS}{line}\n{PROGRESS}")
        assert (diagnosis.kind, diagnosis.lines) == (kind, (Line(2, line.strip()),))


@pytest.mark.parametrize(
    ("kind", "log"),
    [*IN_CONTEXT.items(), *(pytest.param(r["kind"], r["log"], id=r["source"]) for r in REPORTS)],
)
def test_names_that_cause_and_no_other(kind, log):
    assert list(found(log)) == kind.split()


@pytest.mark.parametrize(
    ("log", "said"),
    [
        ("libcurl.so.4: cannot open shared object file", "shared library libcurl.so.4 is not"),
        ("integration tests: Illegal instruction", "an instruction that this CPU lacks"),
        ("a.cc:1:9: error: 'Cord' is not a member of 'absl'", "headers of absl"),
        ("a.so: undefined symbol: _ZN3tsl5mutexC1Ev", "needs tsl::mutex::mutex,"),
        ("libgfortran.so.5: cannot open shared object file", "`apt install libgfortran5`"),
        ("libodd.so.2: cannot open shared object file", "`apt-file search libodd.so.2`"),
        ("a.c:1:9: fatal error: Python.h: No such file or directory", "apt install python3-dev"),
        ("a.c:1:9: error: x [-Werror=array-bounds]", "--copt=-Wno-array-bounds"),
        ("No matching distribution found for tflite-runtime", "`tfwheels build lite-2.22 "),
        ("No matching distribution found for ai-edge-litert", "`tfwheels build lite-2.22 "),
        (r"ValueError: Could not open 'C:\models\a.tflite'.", r"read C:\models\a.tflite: "),
    ],
)
def test_traces_what_a_message_names(log, said):
    (diagnosis,) = diagnose(log)
    assert said in f"{diagnosis.cause} {diagnosis.remedy}"


def test_demangles_as_binutils_does():
    library = subprocess.getoutput("gcc -print-file-name=libstdc++.so.6")
    listings = [
        subprocess.check_output(
            ["nm", "-Dpj", "--without-symbol-versions", *more, library], text=True
        )
        for more in ([], ["-C"])
    ]
    pairs = list(zip(*(listing.splitlines() for listing in listings), strict=True))
    plain = [(a, b) for a, b in pairs if a.startswith("_ZN") and not re.search("<|operator", b)]
    assert len(plain) > 500
    assert [demangle(a) for a, _ in plain] == [b.partition("(")[0] for _, b in plain]
    standard = [(a, b) for a, b in pairs if re.match("_ZNK?S", a) and "__gnu_" not in b]
    assert len(standard) > 2000
    assert [b for a, b in standard if not owner(a).startswith("std")] == []


@pytest.mark.parametrize(
    ("symbol", "expected"),
    [
        ("_ZNSaIPKN3xla14HloInstructionEEC1Ev", "xla::HloInstruction"),
        ("_ZTVSt6vectorIN3tsl6StatusESaIS1_EE", "tsl::Status"),
        ("_ZTIN10tensorflow8OpKernelE", "tensorflow::OpKernel"),
        ("std::vector<xla::Shape, std::allocator<xla::Shape> >::~vector()", "xla::Shape"),
        ("std::__cxx11::basic_string<char> tsl::StrCat<int>(int)", "tsl::StrCat"),
        ("std::thread::join(tsl::Env*)", "std::thread::join"),
        ("dlopen", "dlopen"),
    ],
)
def test_a_symbol_belongs_to_whoever_compiles_it(symbol, expected):
    assert owner(symbol) == expected


@pytest.mark.parametrize("thing", ["python package numpy", "python headers", "cmake module a"])
def test_what_is_named_after_a_program_is_no_missing_program(thing):
    assert found(f"error: could not find {thing}") == {}


def test_a_later_compile_error_gives_way_to_the_first():
    later = "a.cc:9:1: error: 'Cord' is not a member of 'absl'"
    assert list(found(f"a.cc:1:1: error: call to 'f' is ambiguous\n{later}")) == [
        "ambiguous-overload"
    ]
    log = "a.cc:1:1: error: odd\na.cc:9:1: error: unknown type name 'int8x4_t'\n"
    assert examine(io.BufferedReader(io.BytesIO(log.encode()))).first_error.line.number == 1


def test_advice_uses_only_fields_that_every_wording_gives():
    """A kind that tests a field fits only where that field is."""
    sources = {"name": {"symbol"}, "install": {"library", "header", "program", "link"}}
    sources |= dict.fromkeys(("project",), frozenset({"requirement"}))
    for name, message, signatures in messages():
        for kind, signature in product((message, *message.kinds.values()), signatures):
            patterns = map(re.compile, [*message.where.values(), *kind.where.values()])
            given = {*message.where, *kind.where, *signature.pattern.groupindex}
            given = given.union(*(pattern.groupindex for pattern in patterns))
            for used in re.findall(r"\{(\w+)\}", kind.cause + kind.remedy):
                assert given & {used, *sources.get(used, ())}, (name, used)
            assert (
                bool(kind.cause) == bool(kind.remedy)
                and without_secrets(kind.remedy) == kind.remedy
            )


def test_a_caught_exception_gives_way_unless_it_names_a_cause():
    then = "\n\nDuring handling of the above exception, another exception occurred:\n\n"
    absent = "ModuleNotFoundError: No module named 'six'"
    assert found(f"ModuleNotFoundError: No module named 'a'{then}{absent}") == {
        "missing-module": [5]
    }
    assert list(found(SAMPLES["system-too-old"][1] + then + absent)) == ["system-too-old"]


def test_a_symptom_that_the_run_survived_gives_way_to_any_failure():
    log = "Failed building wheel for wrapt\nSuccessfully installed wrapt-1.12.1\n"
    assert list(found(log)) == ["built-from-source"]
    assert list(found(f"{log}Segmentation fault")) == ["crash"]


def test_a_symptom_gives_way_to_a_cause():
    assert list(found(f"{KILLED}\nERROR: Failed building wheel for grpcio")) == ["out-of-memory"]


BAZEL_FAILURE = """\
a.cc:5:1: warning: 'Error' is deprecated
ERROR: /src/core/BUILD:9:11: Compiling core/a.cc failed: (Exit 1): gcc failed: error executing \
command (from target //core:a)
core/a.cc:77:3: error: too few arguments to function 'void f(int)'
core/a.cc:78:3: error: expected ';'
Target //tools:wheel failed to build
"""
PYTHON_FAILURE = """\
Traceback (most recent call last):
  File "setup.py", line 3, in <module>
  File "version.py", line 8, in read
KeyError: 'version'
ERROR: Command errored out with exit status 1
"""


@pytest.mark.parametrize(
    ("log", "number", "file", "target"),
    [(BAZEL_FAILURE, 3, "core/a.cc:77", "//core:a"), (PYTHON_FAILURE, 4, "version.py:8", None)],
)
def test_an_unknown_failure_shows_its_first_real_error(tmp_path, log, number, file, target):
    (tmp_path / "log").write_text(log)
    explanation = examine(tmp_path / "log")
    first = explanation.first_error
    assert explanation.diagnoses == explain(tmp_path / "log")
    assert (first.line.number, first.file, first.target) == (number, file, target)


@pytest.mark.parametrize(
    ("log", "said"),
    [
        (PYTHON_FAILURE, r"\AThe cause is unknown\..*file: version.py:8"),
        (BAZEL_FAILURE, r"\Atypes-refused: .*What lies behind that is unknown.*target: //core:a"),
    ],
    ids=["nothing", "outcome"],
)
def test_command_says_that_a_cause_is_unknown(tfwheels, log, said):
    done = tfwheels("explain", "-", input=log)
    assert done.returncode == 1 and re.search(said, done.stdout, re.DOTALL)


def test_only_the_first_outcome_is_shown_and_only_for_want_of_more():
    log = "free(): invalid pointer\nSegmentation fault\n"
    assert found(log) == {"heap-damaged": [1]}
    assert list(found(f"{log}sh: odd: command not found")) == ["missing-program"]


@pytest.mark.parametrize("message", [KILLED, "ERROR: odd"])
@pytest.mark.parametrize("padding", [0, 585, 595])
def test_no_secret_is_quoted(message, padding):
    log = f"https://me:hunter2hunter2@example.invalid/{'x' * max(0, padding - 25)} {message}"
    assert "hunter2" not in repr(examine(io.BufferedReader(io.BytesIO(log.encode()))))


def zipped(data):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("job/1_set up.txt", PROGRESS * 3)
        archive.writestr("job/2_build.txt", data)
    return buffer.getvalue()


@pytest.mark.parametrize("pack", [gzip.compress, lzma.compress, bz2.compress, zipped])
def test_a_compressed_log_is_refused_with_the_way_to_read_it(pack):
    with pytest.raises(Error, match="is not text") as raised:
        diagnose(pack(f"{KILLED}\n".encode()))
    assert "zcat" in raised.value.remedy


FORMS = {
    "crlf": lambda log: log.replace("\n", "\r\n"),
    "crlf through a terminal": lambda log: log.replace("\n", "\r\r\n"),
    "timestamps": lambda log: re.sub(r"(?m)^(?=.)", "2024-05-01T10:00:00.1234567Z ", log),
    "colour": lambda log: re.sub(r"\w+", "\x1b[01;31m\x1b[K\\g<0>\x1b[m\x1b[K", log),
    "curly quotes": lambda log: re.sub("['`]", "\u2019", log).replace('"', "\u201d"),
    "windows-1252": lambda log: log.replace("'", "\u2019").encode("cp1252"),
    "no-break spaces": lambda log: log.replace(" ", "\xa0"),
    "after NUL bytes": lambda log: "\0" * 20_001 + log,
    "no last newline": lambda log: log.rstrip("\n"),
    **{
        encoding: lambda log, encoding=encoding: log.encode(encoding)
        for encoding in ("utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32")
    },
}


@pytest.mark.parametrize("form", FORMS)
def test_takes_logs_as_people_have_them(form):
    for kind, line in CASES:
        assert found(FORMS[form](f"{PROGRESS}{line}\n")) == {kind: [2]}, line
    assert found(FORMS[form](GOOD_BUILD)) == {}


def test_a_message_may_be_wrapped_between_timestamps():
    log = (
        "10:00:01 tflite_runtime-2.12.0-cp39-cp39-manylinux2014_aarch64.whl is\n"
        "10:00:01 consistent with the following platform tag:\n"
        '10:00:01 "manylinux_2_34_aarch64".\n'
    )
    assert found(log) == {"false-platform-tag": [1, 2, 3]}


def test_progress_that_was_overwritten_is_not_quoted():
    (diagnosis,) = diagnose(f"10%\r20%\r{KILLED}\r30%\n")
    assert diagnosis.lines == (Line(1, KILLED),)


def test_failures_come_in_the_order_of_the_log_with_few_lines_each():
    log = "Illegal instruction\n" + f"{KILLED}\n" * 1000
    assert list(found(log).items()) == [
        ("illegal-instruction", [1]),
        ("out-of-memory", [2, 3, 4, 5, 6]),
    ]


def test_no_advice_is_itself_taken_for_a_failure():
    assert found("\n".join(f"{kind.cause}\n{kind.remedy}" for _, kind in KINDS)) == {}


@given(st.sampled_from(CASES), st.integers(0, 400), st.integers(2000, 20_000))
def test_the_answer_does_not_depend_on_where_a_read_ends(case, before, chunk):
    kind, line = case
    log = FORMS["colour"](f"{PROGRESS * before}{line}\n{PROGRESS * 150}")
    with patch.object(logs, "_CHUNK", chunk):
        (diagnosis,) = diagnose(log)
    assert (diagnosis.kind, diagnosis.lines) == (kind, (Line(before + 1, line.strip()),))


@given(st.binary(), st.binary())
def test_finds_a_failure_amid_any_bytes(before, after):
    log = b"log:" + before + f"\n{KILLED}\n".encode() + after
    assert found(log) == {"out-of-memory": [before.count(b"\n") + 2]}


def test_one_endless_line_takes_bounded_memory(tmp_path):
    log = tmp_path / "endless.log"
    log.write_text("x" * 40_000_000 + KILLED + "y" * 100_000)
    tracemalloc.start()
    (diagnosis,) = explain(log)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    ((number, text),) = diagnosis.lines
    assert number == 1 and KILLED in text and len(text) < 2000
    assert peak < 10_000_000


PIP = "-m pip --isolated --disable-pip-version-check install --no-index --dry-run"


@pytest.mark.parametrize(
    ("kind", "command"),
    [
        ("unsupported-wheel", f'"$0" {PIP} tensorflow-2.1.0-cp37-none-linux_armv71.whl'),
        ("no-tflite-runtime", f'"$0" {PIP} tflite_runtime'),
        ("shared-package-folder", "mkdir tensorflow; \"$0\" -Sc 'import tensorflow as t; t.add'"),
        ("disk-full", '"$0" -V | cat > /dev/full'),
        ("illegal-instruction", "ulimit -c 0; sh -c 'kill -ILL $$'; exit"),
        ("missing-header", "echo '#include <absent.h>' | gcc -xc -E -"),
        ("library-not-linked", "echo 'int main;' | gcc -xc - -labsent"),
        ("warning-as-error", "echo 'static int a;' | gcc -xc -S -Wall -Werror -"),
        ("no-libatomic", "echo '_Atomic __int128 a; int main() { return a; }' | gcc -xc -"),
        ("missing-library", '"$0" -c \'import ctypes; ctypes.CDLL("libabsent.so.1")\''),
        ("wrong-architecture", "printf '\\177ELF\\0' > a; chmod +x a; bash -c ./a"),
        ("no-python-command", "/usr/bin/env PATH=. python"),
    ],
)
def test_real_failures(kind, command, tmp_path):
    done = subprocess.run(
        ["sh", "-c", command, sys.executable],
        cwd=tmp_path,
        env={"PATH": "/usr/bin:/bin", "LANG": "C.UTF-8", "PIP_CONFIG_FILE": "/dev/null"},
        capture_output=True,
    )
    assert list(found(done.stderr)) == [kind], done.stderr


def test_command_prints_cause_lines_and_remedy(tfwheels, tmp_path):
    (tmp_path / "mon échec.log").write_text(f"{PROGRESS}\x1b]0;title\x07{KILLED}\n")
    done = tfwheels("explain", "mon échec.log")
    cause, line, remedy = done.stdout.splitlines()
    assert done.returncode == 1
    assert cause.startswith("out-of-memory: ") and "--jobs" in remedy
    assert line.startswith("  line 2: ") and line.endswith(KILLED) and "\x1b" not in line


@pytest.mark.parametrize("log", ["", GOOD_BUILD], ids=["empty", "good"])
def test_command_says_when_it_recognises_nothing(tfwheels, log):
    done = tfwheels("explain", "-", input=log)
    assert (done.returncode, done.stdout) == (0, "No known failure was recognised in this log.\n")


@pytest.mark.parametrize("path", ["absent.log", "."])
def test_command_names_a_log_that_it_cannot_read(tfwheels, path):
    done = tfwheels("explain", path)
    assert done.returncode == 1 and f"Cannot read {path}: " in done.stderr


@pytest.mark.parametrize(("argument", "shown"), [("-", "out-of-memory"), ("--help", "--log")])
def test_invoke_runs_it_too(argument, shown):
    command = [sys.executable, "-m", "invoke", "explain", argument]
    done = subprocess.run(command, cwd=HERE, input=KILLED, capture_output=True, text=True)
    assert shown in done.stdout
