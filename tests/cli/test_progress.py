import os
import pty
import subprocess
import sys
import threading
from pathlib import Path
from types import SimpleNamespace

import pytest

from tfwheels.cli import progress, summaries
from tfwheels.cli.progress import Lines, Pace, duration
from tfwheels.recipe.lock import File
from tfwheels.run.build import Outcome
from tfwheels.steps.fetch import Fetch, Unpack
from tfwheels.target import Target, find_arch

LOG = Path("/logs/one.log")
FETCH = Fetch(title="fetch a.tar", file=File("github:a.tar", "0" * 64))
ONE, TWO, EXTRA = (
    Unpack(title=name, archive=FETCH, only=(name,)) for name in ("1st", "2nd", "3rd")
)

ON_A_TERMINAL = """
import time
from pathlib import Path
from tfwheels.cli import progress
from tfwheels.recipe.lock import File
from tfwheels.steps.fetch import Fetch, Unpack

progress._SETTLING_SECONDS = 0
step = Unpack(title="compile 3.11", archive=Fetch(title="", file=File("github:a", "")))
with progress.reporting() as reporter:
    reporter.planned([step])
    reporter.started(step, Path("/logs/one.log"))
    for done in (1, 2):
        reporter.progress(done, 3, f"{done} of 3 actions")
    reporter._bar.refresh()
    reporter.ended(step, 1, failed=False)
"""


def test_steps_and_downloads_are_counted_apart_and_a_repeat_keeps_its_number(capsys):
    lines = Lines()
    lines.planned([FETCH, ONE, TWO])
    for step, seconds in ((FETCH, 2), (ONE, 4000), (ONE, 3), (EXTRA, 0), (TWO, 90)):
        lines.started(step, LOG)
        lines.ended(step, seconds, failed=step is TWO)
    said = capsys.readouterr().err.splitlines()
    assert said[:3] == [
        "[download 1 of 1] done   fetch a.tar (2.0 s)",
        "[step 1 of 2] start  1st",
        f"  log: {LOG}",
    ]
    assert [line for line in said[3:] if line.endswith(")")] == [
        "[step 1 of 2] done   1st (1 h 06 min)",
        "[step 1 of 2] done   1st (3.0 s)",
        "[step 2 of 3] done   3rd (0.0 s)",
        "[step 3 of 3] FAILED 2nd (1 min 30 s)",
    ]
    assert [line.split()[-1] for line in lines.wall_times().splitlines()[1:]] == [
        "1st",
        "2nd",
        "downloads",
    ]


def test_a_log_hears_of_a_step_that_is_silent(monkeypatch):
    monkeypatch.setattr(progress, "_HEARTBEAT_SECONDS", 0.01)
    lines, said, heard = Lines(), [], threading.Event()
    lines.planned([ONE])
    lines.started(ONE, LOG)
    lines.progress(5, 10, "5 of 10 actions")
    lines.note = lambda text: (said.append(text), heard.set())
    with lines.beating():
        assert heard.wait(60)
    assert said[0].startswith("[step 1 of 1] 1st: ") and said[0].endswith("far, 5 of 10 actions")


def test_a_terminal_shows_the_same():
    ours, theirs = pty.openpty()
    env = os.environ | {"TERM": "xterm", "COLUMNS": "100"}
    subprocess.run([sys.executable, "-c", ON_A_TERMINAL], stderr=theirs, env=env, check=True)
    os.close(theirs)
    with os.fdopen(ours, "rb", buffering=0) as screen:
        shown = screen.read(1 << 16).decode(errors="replace")
    for part in ("[step 1 of 1] compile 3.11", "2 of 3 actions, under a minute left", str(LOG)):
        assert part in shown


def test_time_left_is_not_misled_by_what_was_cached():
    pace = Pace(0)
    pace.add(1, 9000, 17000)
    assert pace.left(5) == ""
    for second in range(2, 601):
        pace.add(second, 9000 + second, 17000)
    assert pace.left(600) == f"about {duration(123 * 60)} left" == "about 2 h 03 min left"
    assert pace.left(1200) == ""  # Nothing has moved for long, so nothing is known.


def test_no_time_is_promised_for_the_last_few_actions():
    pace = Pace(0)
    pace.add(10, 1298, 1506)
    pace.add(40, 1506, 1510)
    assert pace.left(43) == ""


def test_time_left_starts_afresh_with_a_retry_and_keeps_little():
    pace = Pace(0)
    pace.add(100, 90, 100)
    for tick in range(60_000):
        pace.add(101 + tick / 1000, tick / 6000, 100)
    assert pace.left(161) == "about 9 min left" and len(pace.samples) < 130


@pytest.mark.parametrize("arch", ["aarch64", "armv7l"])
def test_a_build_for_another_machine_closes_with_how_to_install_there(tmp_path, capsys, arch):
    house, request = tmp_path / "my w", SimpleNamespace(target=Target(find_arch(arch)))
    summaries.show_install(Outcome(request, wheels={"3.9": [house / "a.whl"]}), house)
    shown = capsys.readouterr().err
    assert f"scp -r '{house}' TARGET:" in shown and shown.endswith("install './my w/a.whl'\n")
    assert ("--system-site-packages" in shown) == (arch == "armv7l")
