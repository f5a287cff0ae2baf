import subprocess
import sys

import pytest

from tfwheels import payload

HASTENED = """
import faulthandler, runpy, sys
later = faulthandler.dump_traceback_later
faulthandler.dump_traceback_later = lambda seconds, exit: later(seconds / 20_000, exit=exit)
runpy.run_path(sys.argv.pop(1), run_name="__main__")
"""


def test_a_wheel_that_hangs_fails_and_shows_where(tmp_path):
    (script := tmp_path / "smoke.py").write_text("sum(iter(int, 1))")
    command = [sys.executable, "-c", HASTENED, payload.FOLDER / "run_smoke.py", tmp_path, script]
    done = subprocess.run(
        [*command, tmp_path / "finished"], capture_output=True, text=True, timeout=60
    )
    assert done.returncode == 1
    assert "Timeout" in done.stderr and 'smoke.py", line 1' in done.stderr


@pytest.mark.parametrize(
    ("module", "test", "is_finished"),
    [
        ("", "import ours", True),
        ("", "import ours, sys\nsys.exit(0)", True),
        ("import sys\nsys.exit(0)", "import ours", False),
        ("import os\nos._exit(0)", "import ours", False),
        ("import ctypes\nctypes.CDLL(None).exit(0)", "import ours", False),
        ("def run():\n    raise SystemExit", "import ours\nours.run()\nassert False", False),
    ],
)
def test_a_test_has_finished_only_if_it_reached_its_own_end(tmp_path, module, test, is_finished):
    (packages := tmp_path / "packages").mkdir()
    (packages / "ours.py").write_text(module)
    (script := tmp_path / "smoke.py").write_text(test)
    command = [sys.executable, payload.FOLDER / "run_smoke.py", packages, script, tmp_path / "end"]
    assert subprocess.run(command, capture_output=True).returncode == 0
    assert (tmp_path / "end").exists() == is_finished
